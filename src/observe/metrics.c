/* Pools as Prometheus text. No number goes through %f, which would follow the program's locale. */
#include "observe/latency.h"
#include "observe/text.h"
#include "pool/pool.h"
#include "pool/sampler.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* More pools than this need the heap for their snapshots. */
#define POOLS_ON_STACK 16

#define BILLION UINT64_C(1000000000)

struct snapshot {
	const struct quay_pool *pool;
	struct quay_stats stats;
};

struct family {
	const char *name, *help;
	size_t offset;
	enum {
		GAUGE_INT,
		GAUGE_FLAG,
		GAUGE_RATIO,
		GAUGE_COUNT,
		COUNTER
	} kind;
};

#define STAT(field) offsetof(struct quay_stats, field)

static const struct family families[] = {
	{ "threads", "Worker threads.", STAT(threads), GAUGE_INT },
	{ "threads_min", "The configured minimum of threads.", STAT(min_threads), GAUGE_INT },
	{ "threads_max", "The configured maximum of threads.", STAT(max_threads), GAUGE_INT },
	{ "threads_peak", "The most threads that there have been.", STAT(peak_threads), GAUGE_INT },
	{ "threads_idle", "Ready threads beyond the reserve.", STAT(idle_threads), GAUGE_INT },
	{ "threads_reserved", "Ready threads in the reserve.", STAT(available_reserved_threads), GAUGE_INT },
	{ "threads_leased", "Threads set aside by leases.", STAT(leased_threads), GAUGE_INT },
	{ "threads_utilized", "Threads running unleased jobs.", STAT(utilized_threads), GAUGE_INT },
	{ "utilization_ratio", "Utilized threads over the unleased maximum.", STAT(utilization),
	  GAUGE_RATIO },
	{ "low_on_threads", "1 while the pool is low on threads.", STAT(low_on_threads), GAUGE_FLAG },
	{ "jobs_queued", "Jobs accepted and not yet started.", STAT(queued), GAUGE_COUNT },
	{ "jobs_queued_peak", "The most queued jobs that were sampled.", STAT(peak_queued), GAUGE_COUNT },
	{ "timers_pending", "Timers and followers that are not yet due.", STAT(pending_timers), GAUGE_COUNT },
	{ "jobs_submitted_total", "Jobs accepted.", STAT(submitted), COUNTER },
	{ "jobs_completed_total", "Jobs that have run.", STAT(completed), COUNTER },
	{ "jobs_cancelled_total", "Jobs cancelled or shed.", STAT(cancelled), COUNTER },
	{ "jobs_rejected_total", "Jobs refused.", STAT(rejected), COUNTER },
	{ "threads_started_total", "Workers created.", STAT(threads_started), COUNTER },
	{ "threads_retired_total", "Workers that have left.", STAT(threads_retired), COUNTER },
	{ "spawn_failures_total", "Times that the system refused a thread.", STAT(spawn_failures), COUNTER },
};

static const char *name_of(const struct quay_pool *pool)
{
	return pool->settings.config.name;
}

/* Leaves the braces open. */
static void begin_series(struct text *text, const char *name, const char *suffix,
                         const struct quay_pool *pool)
{
	text_add(text, "quay_%s%s{pool=", name, suffix);
	text_add_label(text, name_of(pool));
}

static void add_header(struct text *text, const char *name, const char *help, const char *type)
{
	text_add(text, "# HELP quay_%s %s\n# TYPE quay_%s %s\n", name, help, name, type);
}

static void add_decimal(struct text *text, uint64_t whole, uint64_t billionths)
{
	int digits = 9;

	for (; billionths && billionths % 10 == 0; billionths /= 10)
		digits--;
	text_add(text, "%" PRIu64, whole);
	if (billionths)
		text_add(text, ".%0*" PRIu64, digits, billionths);
}

static void add_real(struct text *text, double value)
{
	uint64_t whole = (uint64_t)value;

	add_decimal(text, whole, (uint64_t)((value - (double)whole) * BILLION));
}

static void add_family(struct text *text, const struct family *family, const struct snapshot *snapshots,
                       size_t count)
{
	add_header(text, family->name, family->help, family->kind == COUNTER ? "counter" : "gauge");
	for (size_t i = 0; i < count; i++) {
		const void *value = (const char *)&snapshots[i].stats + family->offset;

		begin_series(text, family->name, "", snapshots[i].pool);
		text_add(text, "} ");
		if (family->kind == GAUGE_INT)
			text_add(text, "%d", *(const int *)value);
		else if (family->kind == GAUGE_FLAG)
			text_add(text, "%d", *(const bool *)value);
		else if (family->kind == GAUGE_RATIO)
			add_real(text, *(const double *)value);
		else
			text_add(text, "%" PRIu64, *(const uint64_t *)value);
		text_add(text, "\n");
	}
}

static void add_histogram(struct text *text, const char *name, const struct quay_pool *pool,
                          const struct histogram *histogram)
{
	static const uint64_t tenths[] = { 10, 25, 50 };
	unsigned bucket = 0;
	uint64_t count = 0;

	for (uint64_t decade = QUAY_US(1); decade <= QUAY_SEC(10); decade *= 10) {
		for (size_t i = 0; i < sizeof(tenths) / sizeof(*tenths); i++) {
			uint64_t bound = decade * tenths[i] / 10;

			count += latency_count_up_to(histogram, &bucket, bound);
			begin_series(text, name, "_bucket", pool);
			text_add(text, ",le=\"");
			add_decimal(text, bound / BILLION, bound % BILLION);
			text_add(text, "\"} %" PRIu64 "\n", count);
		}
	}
	count += latency_count_up_to(histogram, &bucket, QUAY_FOREVER);
	begin_series(text, name, "_bucket", pool);
	text_add(text, ",le=\"+Inf\"} %" PRIu64 "\n", count);
	begin_series(text, name, "_sum", pool);
	text_add(text, "} ");
	add_real(text, histogram_total(histogram) / BILLION);
	text_add(text, "\n");
	begin_series(text, name, "_count", pool);
	text_add(text, "} %" PRIu64 "\n", count);
}

static void add_histograms(struct text *text, const char *name, const char *help, size_t offset,
                           const struct snapshot *snapshots, size_t count)
{
	bool has_header = false;

	for (size_t i = 0; i < count; i++) {
		const struct quay_pool *pool = snapshots[i].pool;

		if (!pool->sampler)
			continue;
		if (!has_header)
			add_header(text, name, help, "histogram");
		has_header = true;
		add_histogram(text, name, pool, (const void *)((const char *)pool->sampler + offset));
	}
}

static int check_pools(struct quay_pool *const *pools, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		int error = pool_check(pools[i]);
		if (error)
			return error;

		for (size_t earlier = 0; earlier < i; earlier++)
			if (strcmp(name_of(pools[earlier]), name_of(pools[i])) == 0)
				return -EEXIST;
	}
	return 0;
}

int quay_metrics_format(struct quay_pool *const *pools, size_t count, char *text, size_t size)
{
	KEEP_ERRNO;
	int error = (pools || count == 0) && (text || size == 0) ? check_pools(pools, count) : -EINVAL;
	if (error)
		return error;

	struct snapshot few[POOLS_ON_STACK];
	struct snapshot *snapshots = count <= POOLS_ON_STACK ? few : calloc(count, sizeof(*snapshots));
	if (!snapshots)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		snapshots[i].pool = pools[i];
		quay_pool_stats(pools[i], &snapshots[i].stats);
	}

	struct text metrics = text_begin(text, size);
	for (size_t i = 0; count && i < sizeof(families) / sizeof(*families); i++)
		add_family(&metrics, &families[i], snapshots, count);
	add_histograms(&metrics, "queue_wait_seconds", "Time from submit to start.",
	               offsetof(struct sampler, queue_wait), snapshots, count);
	add_histograms(&metrics, "run_time_seconds", "Time from start to finish.",
	               offsetof(struct sampler, run_time), snapshots, count);
	if (snapshots != few)
		free(snapshots);
	return text_end(&metrics);
}
