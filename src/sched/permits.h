/*
 * Permits limit how many workers compute at once, so that long jobs do not start more threads than there are
 * CPUs.
 *
 * A worker takes one to run jobs, and keeps it however long they compute. It loses it by blocking, whether it
 * says so or the standby finds it asleep, and by computing for very long while jobs wait.
 *
 * Only one thing has to be exact: a worker whose bit is set is in a job, or will look at the queue before it
 * sleeps. The rest is advice. Two workers may take the last permit at once, and one then gives it back.
 */
#pragma once

#include "sync/bitmap.h"

enum permit_state {
	PERMIT_NONE,
	PERMIT_HELD,
	PERMIT_BLOCKED,  /* its job has blocked, and it may have lost its permit for that */
	PERMIT_BLOCKING, /* it goes on without one, for as long as its jobs keep blocking */
	PERMIT_OVERRUN,  /* it lost its permit for computing too long */
};

/* One worker's standing. It reads this between jobs, and not the bitmap, which others keep writing. */
struct permit {
	_Atomic enum permit_state state;
	int id;
	long sleeps; /* the thread's count, when it was last known to block */
	int grace_jobs;
	uint64_t grace_ends; /* it must have blocked again by then */
};

struct permits {
	CACHE_ALIGNED _Atomic int parallelism; /* as configured */
	_Atomic int cpus;                      /* what QUAY_AUTO stands for */
	_Atomic int max_threads;
	_Atomic int to_park;    /* workers without a permit that the CPUs can do without */
	atomic_bool is_crowded; /* workers without a permit fill the CPUs, so only the standby may start */
	struct bitmap holders;
};

int permits_limit(const struct permits *permits);

/* With a permit for every thread there is nothing to ration, and no need for a standby. */
bool permits_are_unlimited(const struct permits *permits);

static inline int permits_held(const struct permits *permits)
{
	return bitmap_count(&permits->holders);
}

static inline int permits_free(const struct permits *permits)
{
	return permits_limit(permits) - permits_held(permits);
}

/* Whether a job that waits is reason enough to start a worker, with no look at the CPUs. */
static inline bool permits_call_for_worker(const struct permits *permits)
{
	return (bitmap_is_empty(&permits->holders) && !atom_load(&permits->is_crowded, relaxed)) ||
	       permits_are_unlimited(permits);
}

/* Takes away a worker's permit, if it has one. The wake check must follow. */
void permit_revoke(struct permits *permits, struct permit *permit, enum permit_state why);

static inline enum permit_state permit_state(const struct permit *permit)
{
	return atom_load(&permit->state, relaxed);
}

/* ---- The worker ---- */

/* Takes one whether or not it is free. */
void permit_take(struct permits *permits, struct permit *self);

/* Whether the worker would get a permit now. One that had none must leave a free one to the standby. */
bool permit_is_available(const struct permits *permits, const struct permit *self);

/* Between jobs: whether the worker may go on to another. If not, it has no permit. */
bool permit_renew(struct permits *permits, struct permit *self);
