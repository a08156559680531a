#include "observe/latency.h"

#include "pool/pool.h"
#include "pool/sampler.h"

uint64_t latency_count_up_to(const struct histogram *histogram, unsigned *bucket, uint64_t time)
{
	uint64_t count = 0;

	for (; *bucket < HISTOGRAM_BUCKETS && histogram_middle(*bucket) <= time; ++*bucket)
		count += histogram_weight(histogram, *bucket);
	return count;
}

/* Samples that arrive after they were counted can only make the walk end sooner. */
static struct quay_latency summarize(const struct histogram *histogram)
{
	unsigned bucket = 0;
	struct quay_latency latency = { .count = latency_count_up_to(histogram, &bucket, QUAY_FOREVER) };
	if (!latency.count)
		return latency;

	const struct {
		uint64_t *time, one_in;
	} tails[] = {
		{ &latency.p50, 2 }, { &latency.p90, 10 }, { &latency.p99, 100 }, { &latency.p999, 1000 }
	};
	uint64_t passed = 0, mean = (uint64_t)(histogram_total(histogram) / (double)latency.count);

	latency.max = histogram_max(histogram);
	latency.mean = MIN(mean, latency.max);
	bucket = 0;
	for (size_t i = 0; i < sizeof(tails) / sizeof(*tails); i++) {
		while (passed < latency.count - latency.count / tails[i].one_in)
			passed += histogram_weight(histogram, bucket++);
		*tails[i].time = MIN(histogram_middle(bucket - 1), latency.max);
	}
	return latency;
}

static void report(const struct histogram *histogram, struct quay_latency *to, size_t size)
{
	if (!to)
		return;

	struct quay_latency latency = histogram ? summarize(histogram) : (struct quay_latency){ 0 };
	copy_sized(to, size, &latency, sizeof(latency));
}

int quay_pool_latency_sized(const struct quay_pool *pool, struct quay_latency *queue_wait,
                            struct quay_latency *run_time, size_t size)
{
	int error = pool_check(pool);
	if (error)
		return error;

	report(pool->sampler ? &pool->sampler->queue_wait : NULL, queue_wait, size);
	report(pool->sampler ? &pool->sampler->run_time : NULL, run_time, size);
	return 0;
}
