/** @file
 * Tasks: jobs with a handle, in the caller's memory.
 *
 * An accepted task comes back exactly once: at the call of `done` if it has one, else when a wait on it
 * or on its group returns 0. Until then it must stay alive and unchanged. A refused task is still the
 * caller's. Its status is 0 if `run` was called, `-ECANCELED` after a cancel or an abort, and `-ETIMEDOUT`
 * if it was shed for its deadline.
 */
#ifndef QUAY_TASK_H
#define QUAY_TASK_H

#include <quay/base.h>

/** Tasks that are waited for, or cancelled, together. */
struct quay_group;
/** Tasks that run one at a time, in the order submitted. */
struct quay_strand;
/** Hands finished tasks to an event loop. */
struct quay_port;

/** Zero it before its first use. Only `run` is required, and the other fields combine freely. */
struct quay_task {
	/** The work. */
	void (*run)(struct quay_task *task);
	/** Receives the task back, and may free or resubmit it. It is called on a worker, by
	 * quay_port_dispatch() or by quay_pool_abort(), and never inside a submit or a cancel. */
	void (*done)(struct quay_task *task, int status);
	/** The caller's own. */
	void *user;
	/** The group that it belongs to until it has come back. */
	struct quay_group *group;
	/** The strand that it runs on. */
	struct quay_strand *strand;
	/** Has `done` called by quay_port_dispatch(). Without `done` it has no effect. */
	struct quay_port *port;
	/** On quay_now()'s clock; 0 is none. A task that has not started by then is shed, whether or not a
	 * worker is free. */
	uint64_t deadline;
	/** The library's own. */
	uint64_t internal[9];
};

/** Queues a task, with the guarantees and errors of quay_submit(). `-EBUSY` while it is in flight, and
 * `-EINVAL` if its strand belongs to another pool. */
QUAY_API QUAY_MUST_CHECK int quay_task_submit(struct quay_pool *pool, struct quay_task *task);

/** As quay_task_submit(), but sleeps for room, with the errors of quay_submit_wait(). */
QUAY_API QUAY_MUST_CHECK int quay_task_submit_wait(struct quay_pool *pool, struct quay_task *task,
                                                   uint64_t timeout);

/** Queues a task after `delay`, never sooner, and then every `period` unless that is 0. Errors as
 * quay_task_submit(), except that a timer takes no room. When it is due it goes ahead of the backlog.
 *
 * Periodic runs never overlap, and missed ones are skipped. The task comes back when the series ends: with
 * `-ECANCELED`, or with `-ETIMEDOUT` at its `deadline`. A stop cancels the timers that are not yet due, and
 * refuses new ones from jobs too. */
QUAY_API QUAY_MUST_CHECK int quay_task_schedule(struct quay_pool *pool, struct quay_task *task,
                                                uint64_t delay, uint64_t period);

/** Moves a timer that is not yet due to `delay` from now. Its period stays. `-EALREADY` if it is no such
 * timer. */
QUAY_API int quay_task_reschedule(struct quay_task *task, uint64_t delay);

/** Queues a task when a wait on `after` would next return, which may be now. No thread waits meanwhile. Such
 * a follower runs whatever that group's status is, and sees what its tasks wrote. `-EDEADLK` if `after` is
 * its own group.
 *
 * Until then it is like a timer: it takes no room, can be cancelled and waited for, and keeps `after` from
 * being destroyed. A stop runs it if `after` empties before the pool does, and else cancels it. */
QUAY_API QUAY_MUST_CHECK int quay_task_submit_after(struct quay_pool *pool, struct quay_task *task,
                                                    struct quay_group *after);

/** 0: the task will not run. `-EBUSY`: it is running, now interrupted, and will not run again.
 * `-EALREADY`: it has finished, or was never submitted.
 *
 * This does not give the task back, and the task must stay alive during the call. A cancelled task gives up
 * its room at once. It is ready to come back at once too, unless it needs a worker to call `done`. */
QUAY_API int quay_task_cancel(struct quay_task *task);

/** Waits for a task to come back, and stores its status unless `status` is NULL. `-EINVAL` if it has `done`
 * or was never submitted. `-EDEADLK` if it cannot finish until the caller has; a cycle of waits across
 * threads is not detected.
 *
 * Called with `QUAY_FOREVER` from a job of the task's pool, a wait runs the unstarted tasks that it waits
 * for, and no others, so nested waits cannot use the pool up. A wait with a timeout runs nothing; 0 only
 * polls. */
QUAY_API int quay_task_wait(struct quay_task *task, uint64_t timeout, int *status);

/** Calls `body` on ranges that cover 0 to `count` exactly once, on the caller and on the pool's threads, and
 * returns when all have returned. No range is cut below `grain`; 0 lets Quay choose. Loops may nest. A full
 * or stopped pool only leaves more to the caller. */
QUAY_API int quay_parallel_for(struct quay_pool *pool, size_t count, size_t grain,
                               void (*body)(size_t begin, size_t end, void *arg), void *arg);

#endif
