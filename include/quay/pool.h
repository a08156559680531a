/** @file
 * A pool's lifecycle and its live configuration.
 */
#ifndef QUAY_POOL_H
#define QUAY_POOL_H

#include <quay/config.h>

/** Where a pool is in its life. */
enum quay_state {
	QUAY_STOPPED,  /**< No threads; submits are refused. */
	QUAY_STARTING, /**< Creating its first threads. */
	QUAY_STARTED,  /**< Accepting jobs. */
	QUAY_STOPPING, /**< Finishing what it accepted. */
	QUAY_FAILED,   /**< The last start failed and left no thread. */
};

/** Hears each change of state, in order. `error` is the cause of #QUAY_FAILED, else 0. It may call into
 * the pool; a call that would have to wait for the listener itself gives `-EDEADLK`. */
typedef void (*quay_listener)(struct quay_pool *pool, enum quay_state state, int error, void *user);

/** Creates a pool and, unless `manual_start` is set, starts it. A NULL `config` means the defaults.
 * On failure nothing is left behind; after `-EINVAL`, quay_config_check() says why. */
QUAY_API QUAY_MUST_CHECK int quay_pool_create(const struct quay_config *config, struct quay_pool **pool);

/** Starts a pool that is stopped or has failed, and does nothing to one that is started. It waits for a
 * stop under way to end first, so from a job of a stopping pool it gives `-EDEADLK`. */
QUAY_API QUAY_MUST_CHECK int quay_pool_start(struct quay_pool *pool);

/** Waits until no job is queued or running, leased jobs and future timers aside. The pool keeps
 * accepting. `-EDEADLK` from one of its own threads. */
QUAY_API int quay_pool_drain(struct quay_pool *pool, uint64_t timeout);

/** Refuses new jobs from outside, interrupts leased ones, runs all that was accepted and whatever those
 * jobs submit, and joins the threads. `-ETIMEDOUT` drops nothing: the pool stays #QUAY_STOPPING and
 * reaches #QUAY_STOPPED by itself. From one of its own threads it begins the stop and gives
 * `-EINPROGRESS`. */
QUAY_API int quay_pool_stop(struct quay_pool *pool, uint64_t timeout);

/** As quay_pool_stop(), but refuses every submit, interrupts what runs and cancels what is queued: each
 * plain job goes to `on_cancel`, on the calling thread. Without `on_cancel` they run, already
 * interrupted, as does a job that a worker took while the abort began. */
QUAY_API int quay_pool_abort(struct quay_pool *pool, uint64_t timeout);

/** Waits until somebody has stopped the pool. `-EDEADLK` from one of its own threads. */
QUAY_API int quay_pool_join(struct quay_pool *pool, uint64_t timeout);

/** Stops the pool with no time limit, then frees it and its leases. Takes NULL. `-EDEADLK` from one of
 * its own threads or listeners. A submit whose job has been accepted may still be returning, but no other
 * call on the pool may be under way. */
QUAY_API int quay_pool_destroy(struct quay_pool *pool);

/** The pool's state; #QUAY_FAILED for NULL, and for an inherited pool in a forked child. */
QUAY_API enum quay_state quay_pool_state(const struct quay_pool *pool);

/** Adds a listener, to be called after those that were added before it. */
QUAY_API int quay_pool_add_listener(struct quay_pool *pool, quay_listener listener, void *user);

/** Removes a listener, which hears nothing once this returns. `-ENOENT` if it was not added. */
QUAY_API int quay_pool_remove_listener(struct quay_pool *pool, quay_listener listener, void *user);

/** See quay_pool_get_config(). */
QUAY_API int quay_pool_get_config_sized(const struct quay_pool *pool, struct quay_config *config,
                                        size_t size);

/** The settings in force, with #QUAY_AUTO resolved. Its strings live as long as the pool. */
static inline int quay_pool_get_config(const struct quay_pool *pool, struct quay_config *config)
{
	return quay_pool_get_config_sized(pool, config, sizeof(*config));
}

/** Changes the live fields, all or none, for threads that are asleep too. `-EINVAL` if `config` is
 * invalid, `-EPERM` if it changes a field that is not live, and `-ENOSPC` if `max_threads` would leave
 * no thread unleased. A `parallelism` equal to what quay_pool_get_config() last reported leaves that setting
 * as it was, so #QUAY_AUTO survives a change to another field. */
QUAY_API QUAY_MUST_CHECK int quay_pool_set_config(struct quay_pool *pool, const struct quay_config *config);

#endif
