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
	/** On quay_now()'s clock; 0 is none. A task whose turn comes after this is shed. */
	uint64_t deadline;
	/** The library's own. */
	uint64_t internal[9];
};

/** Queues a task, with the guarantees and errors of quay_submit(). `-EBUSY` while it is in flight, and
 * `-EINVAL` if its strand belongs to another pool. */
QUAY_API QUAY_MUST_CHECK int quay_task_submit(struct quay_pool *pool, struct quay_task *task);

/** Queues a task after `delay`, never sooner, and then every `period` unless that is 0. Errors as
 * quay_task_submit(), except that a timer takes no room until it is due, and a full queue only delays it.
 *
 * Periodic runs never overlap, and missed ones are skipped. The task comes back when the series ends: with
 * `-ECANCELED`, or with `-ETIMEDOUT` at its first turn past `deadline`. A stop cancels the timers that are
 * not yet due, and refuses new ones from jobs too. */
QUAY_API QUAY_MUST_CHECK int quay_task_schedule(struct quay_pool *pool, struct quay_task *task,
                                                uint64_t delay, uint64_t period);

/** 0: the task will not run. `-EBUSY`: it is running, now interrupted, and will not run again.
 * `-EALREADY`: it has finished, or was never submitted.
 *
 * This does not give the task back, and the task must stay alive during the call. A cancelled task is
 * ready to come back at once, unless it needs a worker to call `done`. Either way its place in the queue
 * counts against `max_queued` until its turn. */
QUAY_API int quay_task_cancel(struct quay_task *task);

/** Waits for a task to come back, and stores its status unless `status` is NULL. `-EINVAL` if it has `done`
 * or was never submitted. `-EDEADLK` if it cannot finish until the caller has.
 *
 * Called from a job of the task's pool, a wait runs the unstarted tasks that it waits for, and no others,
 * so nested waits cannot use the pool up. The timeout does not cut such a run short; 0 only polls. */
QUAY_API int quay_task_wait(struct quay_task *task, uint64_t timeout, int *status);

#endif
