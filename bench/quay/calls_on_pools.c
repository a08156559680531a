/* Lifecycle, configuration and looking in. */
#include "calls.h"

enum {
	MAX_THREADS = 200,
	TEXT_SIZE = 1 << 16
};

static char text[TEXT_SIZE];

static void read_version(void *unused)
{
	(void)unused;
	quay_version();
}

static void read_clock(void *unused)
{
	(void)unused;
	quay_now();
}

static void init_and_check(void *unused)
{
	struct quay_config config;

	(void)unused;
	quay_config_init(&config);
	if (quay_config_check(&config))
		fail("the default configuration is refused");
}

static void create_and_destroy(void *config)
{
	struct quay_pool *pool;

	MUST(quay_pool_create(config, &pool));
	MUST(quay_pool_destroy(pool));
}

static void stop_and_start(void *pool)
{
	MUST(quay_pool_stop(pool, QUAY_FOREVER));
	MUST(quay_pool_start(pool));
}

static void abort_join_and_start(void *pool)
{
	MUST(quay_pool_abort(pool, QUAY_FOREVER));
	MUST(quay_pool_join(pool, QUAY_FOREVER));
	MUST(quay_pool_start(pool));
}

static void read_state(void *pool)
{
	quay_pool_state(pool);
}

static void attach(void *pool)
{
	MUST(quay_pool_attach(pool));
}

static void drain(void *pool)
{
	MUST(quay_pool_drain(pool, QUAY_FOREVER));
}

static void ignore_state(struct quay_pool *pool, enum quay_state state, int error, void *user)
{
	(void)pool;
	(void)state;
	(void)error;
	(void)user;
}

static void add_and_remove_listener(void *pool)
{
	MUST(quay_pool_add_listener(pool, ignore_state, NULL));
	MUST(quay_pool_remove_listener(pool, ignore_state, NULL));
}

static void get_config(void *pool)
{
	struct quay_config config;

	MUST(quay_pool_get_config(pool, &config));
}

static void change_config(void *pool)
{
	struct quay_config config;

	MUST(quay_pool_get_config(pool, &config));
	config.idle_timeout++;
	MUST(quay_pool_set_config(pool, &config));
}

static void list_threads(void *pool)
{
	static struct quay_thread_info threads[MAX_THREADS];

	MUST(quay_pool_threads(pool, threads, MAX_THREADS));
}

static void dump(void *pool)
{
	MUST(quay_pool_dump(pool, text, sizeof(text)));
}

static void read_latency(void *pool)
{
	struct quay_latency queue_wait;
	struct quay_latency run_time;

	MUST(quay_pool_latency(pool, &queue_wait, &run_time));
}

static void format_metrics(void *argument)
{
	struct quay_pool *pool = argument;

	MUST(quay_metrics_format(&pool, 1, text, sizeof(text)));
}

static void time_recording_calls(const struct load *load)
{
	struct quay_config config = load->config;
	struct quay_pool *pool;

	config.record_latency = true;
	MUST(quay_pool_create(&config, &pool));
	for (size_t i = 0; i < load->items; i++)
		MUST(quay_submit(pool, tally_job, NULL));
	drain(pool);
	time_line("pool_latency", read_latency, pool, 1);
	time_line("metrics_format, with latency", format_metrics, pool, 1);
	MUST(quay_pool_destroy(pool));
}

void time_pool_calls(struct load *load)
{
	struct quay_pool *pool = load->pool;

	time_line("version", read_version, NULL, 1);
	time_line("now", read_clock, NULL, 1);
	time_line("config_init + config_check", init_and_check, NULL, 1);
	time_line("pool_create + pool_destroy", create_and_destroy, &load->config, 1);
	time_line("pool_stop + pool_start", stop_and_start, pool, 1);
	time_line("pool_abort + pool_join + pool_start", abort_join_and_start, pool, 1);
	time_line("pool_state", read_state, pool, 1);
	time_line("pool_attach, attached", attach, pool, 1);
	time_line("pool_drain, idle", drain, pool, 1);
	time_line("pool_add_listener + pool_remove_listener", add_and_remove_listener, pool, 1);
	time_line("pool_get_config", get_config, pool, 1);
	time_line("pool_get_config + pool_set_config", change_config, pool, 1);
	time_line("pool_stats", read_stats, pool, 1);
	time_line("pool_threads", list_threads, pool, 1);
	time_line("pool_dump", dump, pool, 1);
	time_recording_calls(load);
}
