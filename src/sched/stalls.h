/* The manager's lookout for jobs that run too long. */
#pragma once

#include "sched/sched.h"

/* Calls on_stall for them. The manager keeps `*due`, starting at 0. Returns when it wants to be called again.
 */
uint64_t stalls_check(struct sched *sched, uint64_t *due, uint64_t now);
