/* One job and one task on a pool that grows from nothing, parks and shrinks: something for each probe. */
#include <quay/quay.h>

static char traced_arg;

static void traced_job(void *arg)
{
	(void)arg;
}

static void traced_run(struct quay_task *task)
{
	(void)task;
}

static struct quay_task traced_task = { .run = traced_run };

int main(void)
{
	struct quay_config config;
	struct quay_stats stats;
	struct quay_pool *pool;

	quay_config_init(&config);
	config.min_threads = 0;
	config.max_threads = 1;
	config.idle_timeout = QUAY_FOREVER; /* until both have run, so that one thread runs them */
	if (quay_pool_create(&config, &pool) || quay_submit(pool, traced_job, &traced_arg) ||
	    quay_task_submit(pool, &traced_task) || quay_pool_drain(pool, QUAY_FOREVER))
		return 1;
	config.idle_timeout = QUAY_MS(1);
	if (quay_pool_set_config(pool, &config))
		return 1;
	while (quay_pool_stats(pool, &stats) == 0 && stats.threads > 0)
		quay_sleep(QUAY_MS(1));
	return quay_pool_destroy(pool) != 0;
}
