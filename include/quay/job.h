/** @file
 * Submitting jobs, and what a job can ask while it runs.
 *
 * An accepted job runs exactly once, and sees all that its submitter wrote before. A refused job is
 * still the caller's.
 */
#ifndef QUAY_JOB_H
#define QUAY_JOB_H

#include <quay/base.h>

/** Queues `fn(arg)`, and never waits for another thread. `-EAGAIN` if the pool is full, `-ESHUTDOWN` if
 * it is not running, or `-ENOMEM`. */
QUAY_API QUAY_MUST_CHECK int quay_submit(struct quay_pool *pool, quay_fn fn, void *arg);

/** As quay_submit(), but sleeps for room while the pool is full. Sleepers are woken oldest first. `-EDEADLK`
 * if it would wait for ever in a job while every other thread of the pool does the same. */
QUAY_API QUAY_MUST_CHECK int quay_submit_wait(struct quay_pool *pool, quay_fn fn, void *arg,
                                              uint64_t timeout);

/** Queues all `count` jobs in order (0), or none of them (the errors of quay_submit()). */
QUAY_API QUAY_MUST_CHECK int quay_submit_batch(struct quay_pool *pool, const struct quay_job *jobs,
                                               size_t count);

/** Gives the job to a ready thread now, or returns `-EBUSY`. It never queues. */
QUAY_API QUAY_MUST_CHECK int quay_try_execute(struct quay_pool *pool, quay_fn fn, void *arg);

/** Optional: does now the one-time set-up of this thread's first submit or dump. */
QUAY_API int quay_pool_attach(struct quay_pool *pool);

/** The pool that this thread works for, or NULL. */
QUAY_API struct quay_pool *quay_current_pool(void);

/** This worker's id, or -1 outside a pool. Ids count from 0, and a retired worker's is used again. */
QUAY_API int quay_current_thread(void);

/** Whether the running job has been interrupted. An interrupt never reaches the next job. */
QUAY_API bool quay_interrupted(void);

/** A descriptor that is readable once the running job is interrupted. It is made on first use and stays
 * the library's: poll it, but neither read nor close it. `-ESRCH` outside a job. */
QUAY_API int quay_interrupt_fd(void);

/** Sleeps for `time`, or gives `-EINTR` as soon as the running job is interrupted. */
QUAY_API int quay_sleep(uint64_t time);

/** Says that the running job is about to block, so that another may have its CPU at once. It is only a hint,
 * and does nothing outside a job. Quay's own waits and quay_sleep() give it themselves. */
QUAY_API void quay_will_block(void);

/** Interrupts the job that a worker is running. `-ESRCH` if it runs none. */
QUAY_API int quay_pool_interrupt(struct quay_pool *pool, int thread_id);

#endif
