/* Giving back the memory of a backlog that has gone. */
#pragma once

#include "sched/sched.h"

/* For the manager, which keeps `*due`, starting at 0. Returns when it wants to be called again. */
uint64_t trim_memory(struct sched *sched, uint64_t *due, uint64_t now);
