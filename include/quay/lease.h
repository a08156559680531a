/** @file
 * Leases: threads set aside for long-lived parts such as acceptors and selectors.
 */
#ifndef QUAY_LEASE_H
#define QUAY_LEASE_H

#include <quay/base.h>

/** Threads of a pool that run only their owner's jobs. */
struct quay_lease;

/** Sets `threads` aside, waiting for them to come free. `owner`, of up to 255 bytes, names them in the dump.
 * `-ENOSPC` unless one thread of `max_threads` stays unleased, `-ESHUTDOWN` if the pool is not running. A
 * stop takes the threads away for good; the handle stays valid until it is released or the pool is destroyed.
 */
QUAY_API QUAY_MUST_CHECK int quay_lease_acquire(struct quay_pool *pool, const char *owner, int threads,
                                                uint64_t timeout, struct quay_lease **lease);

/** Starts `fn(arg)` at once on one of the lease's threads. `-EBUSY` when all of them run, `-ESHUTDOWN`
 * once the pool has begun to stop or the lease to be released. */
QUAY_API QUAY_MUST_CHECK int quay_lease_run(struct quay_lease *lease, quay_fn fn, void *arg);

/** Interrupts the lease's jobs and gives its threads back. 0: they have ended and the handle is freed.
 * `-ETIMEDOUT`: it is still valid. `-EDEADLK` from one of its own jobs. */
QUAY_API int quay_lease_release(struct quay_lease *lease, uint64_t timeout);

#endif
