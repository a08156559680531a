/* Watch a spike of blocking jobs grow a pool, and the idle timeout shrink it again. */
#include <quay/quay.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
	MIN_THREADS = 2,
	MAX_THREADS = 40,
	SPIKE_JOBS = 120,
	MAX_SAMPLES = 600
};

static void call_slow_backend(void *arg)
{
	(void)arg;
	quay_sleep(QUAY_MS(100));
}

static struct quay_stats show_gauges(const struct quay_pool *pool, uint64_t began)
{
	struct quay_stats stats;
	char bar[MAX_THREADS + 1] = "";

	quay_pool_stats(pool, &stats);
	memset(bar, '.', (size_t)stats.threads);
	memset(bar, '#', (size_t)stats.busy_threads);
	printf("%5" PRIu64 " ms  threads %2d  busy %2d  queued %3" PRIu64 "  |%-*s|%s\n",
	       (quay_now() - began) / QUAY_MS(1), stats.threads, stats.busy_threads, stats.queued,
	       MAX_THREADS, bar, stats.low_on_threads ? " low on threads" : "");
	return stats;
}

int main(void)
{
	struct quay_config config;
	struct quay_pool *pool;

	quay_config_init(&config);
	config.min_threads = MIN_THREADS;
	config.max_threads = MAX_THREADS;
	config.idle_timeout = QUAY_MS(200);
	config.max_evict_count = 20;

	int error = quay_pool_create(&config, &pool);
	if (error) {
		fprintf(stderr, "cannot create the pool: %s\n", strerror(-error));
		return 1;
	}

	uint64_t began = quay_now();
	struct quay_stats stats = show_gauges(pool, began);
	for (int i = 0; i < SPIKE_JOBS && !error; i++)
		error = quay_submit(pool, call_slow_backend, NULL);

	bool back_to_rest = false;
	for (int i = 0; i < MAX_SAMPLES && !error && !back_to_rest; i++) {
		quay_sleep(QUAY_MS(50));
		stats = show_gauges(pool, began);
		back_to_rest = stats.completed == SPIKE_JOBS && stats.threads == MIN_THREADS;
	}
	quay_pool_destroy(pool);
	return back_to_rest && stats.peak_threads > MIN_THREADS ? 0 : 1;
}
