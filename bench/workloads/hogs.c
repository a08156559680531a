/* Short jobs, one at a time, while computations that do not end hold every CPU. */
#include "workloads.h"

#include <stdatomic.h>

static CACHE_ALIGNED atomic_bool stopping;

static void endless_job(void *unused)
{
	countdown_job(unused);
	while (!atomic_load_explicit(&stopping, memory_order_relaxed))
		continue;
}

static void short_job(void *started_at)
{
	*(uint64_t *)started_at = now();
	countdown_job(NULL);
}

static uint64_t time_short_job(struct peer *pool)
{
	uint64_t began = now();
	uint64_t started_at = 0;

	countdown_add(1);
	peer_submit(pool, short_job, &started_at);
	countdown_wait();
	return started_at - began;
}

WORKLOAD(hogs)
{
	uint64_t hogs = positive_option("hogs", usable_cpus());
	uint64_t rest = positive_option("rest", MILLISECOND);
	uint64_t *waits = allocate(measured_time() / rest + 2, sizeof(*waits));
	struct peer *pool = start_pool();
	size_t count = 0;

	countdown_add(hogs);
	for (uint64_t i = 0; i < hogs; i++)
		peer_submit(pool, endless_job, NULL);
	countdown_wait();

	usage_begin();
	report("first", (double)time_short_job(pool));
	for (uint64_t end = now() + measured_time(); count == 0 || now() < end;) {
		sleep_for(rest);
		waits[count++] = time_short_job(pool);
	}
	usage_report();
	atomic_store_explicit(&stopping, true, memory_order_relaxed);
	tally_check(hogs + 1 + count);
	report_percentiles(waits, count);
}
