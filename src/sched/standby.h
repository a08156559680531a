/*
 * The standby: a parked worker that watches the queue while others hold permits, and starts when that helps.
 *
 * Nobody tells user space that a thread has blocked, but the kernel's scheduler can show it. The standby naps
 * under SCHED_BATCH, so it preempts nobody when it wakes. While its CPU is busy it just waits, and it runs
 * the moment that the CPU falls free. So a nap that ends on time has found a free CPU.
 *
 * All that it decides is a guess, which may cost speed and never a promise: while a job waits it keeps
 * looking, and in the end it starts whatever it sees.
 */
#pragma once

#include "os/atomic.h"
#include "os/compiler.h"

struct sched;
struct worker;

/* What one standby leaves to the next. */
struct standby {
	CACHE_ALIGNED _Atomic uint64_t backlog_since; /* jobs have waited, and no worker has run out; or 0 */
	atomic_bool is_dozing;
	CACHE_ALIGNED _Atomic uint64_t calm_since; /* no standby has had to start */
	_Atomic uint64_t last_look, next_count, urgent_taken;
	_Atomic int streak;       /* workers that blocked as soon as they started */
	atomic_bool cpu_was_left; /* by a worker that said it would block */
};

/* For a parked worker that has been called. True if it is to start; else it has mail, or is off duty. */
bool standby_watch(struct worker *self, bool has_slept);

/* The caller's wake-ups preempt nobody from the first until the second, which must come before any job. */
void standby_stop_preempting(struct worker *self);
void standby_end(struct worker *self);

/* A submitter has noticed its jobs piling up. */
void standby_note_pile_up(struct sched *sched);

/* A worker has found the queue empty. */
static inline void standby_note_idle(struct standby *standby)
{
	if (unlikely(atom_load(&standby->backlog_since, relaxed)))
		atom_store(&standby->backlog_since, 0, relaxed);
}

static inline void standby_note_cpu_left(struct standby *standby)
{
	atom_store(&standby->cpu_was_left, true, relaxed);
}
