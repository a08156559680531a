/** @file
 * Looking into a pool. Readers take no lock and hold nobody up.
 */
#ifndef QUAY_OBSERVE_H
#define QUAY_OBSERVE_H

#include <quay/base.h>

/** Gauges and counters. The identities hold in every snapshot. The counters never fall, and are exact
 * when the pool is quiet. */
struct quay_stats {
	int min_threads;                /**< As configured. */
	int max_threads;                /**< As configured. */
	int peak_threads;               /**< The most threads that there have been. */
	int threads;                    /**< = ready + leased + utilized. */
	int ready_threads;              /**< = idle + available_reserved. */
	int idle_threads;               /**< Ready, beyond the reserve. */
	int reserved_threads;           /**< The size of the reserve. */
	int available_reserved_threads; /**< = min(the reserve in force, ready). */
	int leased_threads;             /**< Set aside by leases, in use or not. */
	int utilized_threads;           /**< Running unleased jobs. */
	int busy_threads;               /**< = utilized + leased. */
	int max_available_threads;      /**< = max - leased. */
	double utilization;             /**< = utilized / max_available, at most 1. */
	bool low_on_threads;            /**< max - threads + ready - queued <= `low_threads_threshold`. */
	uint64_t queued;                /**< Accepted and not yet started. */
	uint64_t peak_queued;           /**< The highest `queued` that was sampled. */
	uint64_t submitted;             /**< Jobs accepted, tries included and leased jobs aside. */
	uint64_t completed;             /**< Of those, the ones that have run. */
	uint64_t cancelled;             /**< Of those, the ones that were dropped. */
	uint64_t rejected;              /**< Jobs refused, missed tries aside. */
	uint64_t threads_started;       /**< Workers created. */
	uint64_t threads_retired;       /**< Workers that have left. */
	uint64_t spawn_failures;        /**< Times that the system refused a thread. */
	uint64_t pending_timers;        /**< Timers and followers that are not yet due. */
};

/** One worker, as quay_pool_threads() saw it. */
struct quay_thread_info {
	int id;              /**< As quay_current_thread() gives it. */
	int tid;             /**< The kernel's id. */
	char name[16];       /**< The thread's name. */
	const char *state;   /**< "searching", "parked", "running" or "leased". */
	struct quay_job job; /**< What it runs; `fn` is NULL if nothing. */
	uint64_t completed;  /**< Jobs that it has finished. */
};

/** See quay_pool_stats(). */
QUAY_API int quay_pool_stats_sized(const struct quay_pool *pool, struct quay_stats *stats, size_t size);
/** See quay_pool_threads(). */
QUAY_API int quay_pool_threads_sized(const struct quay_pool *pool, struct quay_thread_info *threads,
                                     size_t count, size_t size);

/** Takes a snapshot of the gauges and counters. */
static inline int quay_pool_stats(const struct quay_pool *pool, struct quay_stats *stats)
{
	return quay_pool_stats_sized(pool, stats, sizeof(*stats));
}

/** Describes up to `count` workers, and returns how many exist. */
static inline int quay_pool_threads(const struct quay_pool *pool, struct quay_thread_info *threads,
                                    size_t count)
{
	return quay_pool_threads_sized(pool, threads, count, sizeof(*threads));
}

/** Writes the state, gauges, leases and threads as text for people. It truncates, and returns the full
 * length, as `snprintf` does. A job is named by its symbol if that is exported (link with `-rdynamic`). */
QUAY_API int quay_pool_dump(const struct quay_pool *pool, char *text, size_t size);

#endif
