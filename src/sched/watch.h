/* The manager's lookout for workers that stand still. Each call returns when it wants to be called again. */
#pragma once

#include "sched/worker.h"

struct watch {
	uint64_t next_seat_tick, next_stall_check;
	struct bitmap doubted; /* brisk no more, but perhaps still in a sprint */
};

/* Takes seats away from workers that are stuck in a job. The wake check must follow. */
uint64_t watch_seats(struct watch *watch, struct sched *sched, uint64_t now);

/* Calls on_stall for jobs that have run too long. */
uint64_t watch_stalls(struct watch *watch, struct sched *sched, uint64_t now);
