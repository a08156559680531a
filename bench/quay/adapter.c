/* Quay, at its defaults but for what the options name. */
#include "adapter.h"
#include "peer.h"

void read_stats(void *pool)
{
	struct quay_stats stats;

	MUST(quay_pool_stats(pool, &stats));
}

static void *poll_stats(void *pool)
{
	uint64_t interval = SECOND / option("polls_per_second", 1);

	for (uint64_t due = now();; due += interval) {
		sleep_until(due);
		read_stats(pool);
	}
	return NULL;
}

struct quay_config config_from_options(int min_threads, int max_threads)
{
	struct quay_config config;

	quay_config_init(&config);
	if (min_threads)
		config.min_threads = min_threads;
	if (max_threads)
		config.max_threads = max_threads;
	if (option("spin", 0))
		config.idle = QUAY_IDLE_SPIN;
	config.max_queued = option("max_queued", config.max_queued);
	config.record_latency = option("record_latency", config.record_latency);
	return config;
}

struct peer *peer_start(int min_threads, int max_threads)
{
	struct quay_config config = config_from_options(min_threads, max_threads);
	struct quay_pool *pool;

	MUST(quay_pool_create(&config, &pool));
	if (option("polls_per_second", 0))
		start_thread(poll_stats, pool);
	return as_peer(pool);
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	MUST(quay_submit(as_pool(peer), fn, arg));
}
