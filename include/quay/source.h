/** @file
 * Sources: a selector loop whose jobs run on the thread that found them, when that is safe.
 *
 * The producing thread runs a non-blocking job itself. It runs a blocking job itself if a ready thread has a
 * CPU on which to take over producing, and submits the job otherwise. So a source never waits behind a
 * blocking job, and it counts as one leased thread, whichever thread produces.
 *
 * Blocking jobs are ordinary jobs: they are bounded, counted and drained, and stopping the source neither
 * waits for them nor interrupts them. Non-blocking jobs are leased jobs: they need no room in the pool, are
 * never refused and are not counted.
 */
#ifndef QUAY_SOURCE_H
#define QUAY_SOURCE_H

#include <quay/base.h>

/** What a call of quay_source_ops::produce found. */
enum quay_yield {
	QUAY_YIELD_AGAIN,        /**< Nothing this time. */
	QUAY_YIELD_NON_BLOCKING, /**< A job that is short and never waits. */
	QUAY_YIELD_BLOCKING,     /**< A job that may take any time. */
	QUAY_YIELD_END,          /**< Nothing, for good: the source gives its thread back. */
};

/** A loop that finds jobs. */
struct quay_source;

/** The code of a source. One thread at a time calls these, and sees all that the one before it wrote. */
struct quay_source_ops {
	/** Looks for the next job and stores it in `job`. It may block, in `epoll_wait` say, with
	 * quay_source_fd() in its set. A stop also interrupts it, and it is not called again after that. */
	enum quay_yield (*produce)(struct quay_source *source, struct quay_job *job, void *user);
	/** Required. Sheds a blocking job that the pool would not take; `error` is as from quay_submit().
	 * A job without `fn`, or an unknown yield, comes here with `-EINVAL`. It must not block. */
	void (*refused)(struct quay_job job, int error, void *user);
};

/** Leases a thread, waiting for one to come free, and starts producing on it. `name` shows in the dump and
 * `ops` is copied. `*source` is set before the first call of `produce`. The errors are those of
 * quay_lease_acquire() and `eventfd`. A stop of the pool ends the source for good; the handle stays valid
 * until quay_source_stop() or quay_pool_destroy(). */
QUAY_API QUAY_MUST_CHECK int quay_source_start(struct quay_pool *pool, const char *name,
                                               const struct quay_source_ops *ops, void *user,
                                               struct quay_source **source);

/** A descriptor that is readable once the source or its pool is stopping, or the source has ended. It stays
 * the library's: poll it, but neither read nor close it. */
QUAY_API int quay_source_fd(const struct quay_source *source);

/** Ends the source. 0: its code will not be called again, and the handle is freed. `-ETIMEDOUT`: it is
 * still valid. `-EDEADLK` from the source's own code or from one of its non-blocking jobs. */
QUAY_API int quay_source_stop(struct quay_source *source, uint64_t timeout);

#endif
