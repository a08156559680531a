/** @file
 * How long jobs wait and run, and all of a pool's figures as Prometheus text.
 */
#ifndef QUAY_METRICS_H
#define QUAY_METRICS_H

#include <quay/base.h>

/** A distribution of times since the pool was created, in nanoseconds. Percentiles are within 3% of the
 * samples'. Every job is a sample at low rates; at high rates each sample is weighted to stand for many. */
struct quay_latency {
	uint64_t count; /**< The jobs that the samples stand for. */
	uint64_t mean;  /**< The mean. */
	uint64_t p50;   /**< The median. */
	uint64_t p90;   /**< The 90th percentile. */
	uint64_t p99;   /**< The 99th percentile. */
	uint64_t p999;  /**< The 99.9th percentile. */
	uint64_t max;   /**< The longest sample. */
};

/** See quay_pool_latency(). */
QUAY_API int quay_pool_latency_sized(const struct quay_pool *pool, struct quay_latency *queue_wait,
                                     struct quay_latency *run_time, size_t size);

/** Reads the time from submit to start, and from start to finish, of the jobs and tasks that have run.
 * Either may be NULL. All is zero unless the pool has `record_latency`. */
static inline int quay_pool_latency(const struct quay_pool *pool, struct quay_latency *queue_wait,
                                    struct quay_latency *run_time)
{
	return quay_pool_latency_sized(pool, queue_wait, run_time, sizeof(struct quay_latency));
}

/** Writes the gauges, counters and histograms of `count` pools in Prometheus's text format, labelled with
 * their names. It truncates, and returns the full length, as `snprintf` does. `-EEXIST` if two of the pools
 * have the same name. */
QUAY_API int quay_metrics_format(struct quay_pool *const *pools, size_t count, char *text, size_t size);

#endif
