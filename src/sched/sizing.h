/* The manager's work on the pool's size: take a census, ask the policy, and carry out its plan. */
#pragma once

#include "sched/sched.h"

/* For what nobody will ring about: a thread that is being scheduled or is exiting, and jobs that wait. */
#define LOOK_AGAIN_TIME QUAY_MS(1)

struct sizing {
	struct sched *sched;
	int spawn_error; /* of the last attempt */
	bool is_settled; /* no thread is wanted, or on its way */
	uint64_t next_spawn, last_eviction;
	uint64_t last_count, first_idle_since; /* no parked worker has been idle for longer */
	uint64_t last_try, flag_seen_at;
	uint64_t finished_jobs, still_since;
};

/* Returns when it wants to be called again. */
uint64_t sizing_adjust(struct sizing *self, bool stopping, uint64_t now);
