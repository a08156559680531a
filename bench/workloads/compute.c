/* A batch of computations, each over memory of its thread's own, and perhaps with a sleep after it. The
 * amount of work is fixed, not its time, so threads that evict each other from the caches pay for it. */
#include "workloads.h"

#include <stdatomic.h>

/* Turns `job_time` into work: what one core of the machine in docs/performance.md does with a warm cache. */
#define UPDATES_PER_MICROSECOND 650
/* Knuth's linear congruential generator. */
#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

static struct {
	uint64_t updates;
	uint64_t words;
	uint64_t sleep;
} each_job;
static CACHE_ALIGNED _Atomic uint64_t running;
static _Atomic uint64_t most_running;

/* Scattered updates, as of a hash table. */
static void update_own_table(void)
{
	static _Thread_local uint64_t *own_table;
	uint64_t words = each_job.words;
	uint64_t state = 0;

	if (!own_table)
		own_table = allocate(words, sizeof(*own_table));

	uint64_t *table = own_table;

	for (uint64_t left = each_job.updates; left > 0; left--) {
		state = state * MULTIPLIER + INCREMENT;
		table[(state >> 32) * words >> 32] += state;
	}
}

static void count_start(void)
{
	uint64_t count = atomic_fetch_add_explicit(&running, 1, memory_order_relaxed) + 1;
	uint64_t most = atomic_load_explicit(&most_running, memory_order_relaxed);

	while (most < count &&
	       !atomic_compare_exchange_weak_explicit(&most_running, &most, count, memory_order_relaxed,
	                                              memory_order_relaxed))
		continue;
}

static void computing_job(void *run_time)
{
	uint64_t began = now();

	count_start();
	update_own_table();
	if (each_job.sleep)
		sleep_for(each_job.sleep);
	atomic_fetch_sub_explicit(&running, 1, memory_order_relaxed);
	*(uint64_t *)run_time = now() - began;
	countdown_job(NULL);
}

WORKLOAD(compute)
{
	struct peer *pools[PEER_MAX_POOLS];
	uint64_t job_time = positive_option("job_time", 2 * MILLISECOND);
	uint64_t jobs =
	        positive_option("jobs", usable_cpus() * ((measured_time() + job_time - 1) / job_time));
	uint64_t *run_times = allocate(jobs, sizeof(*run_times));
	size_t pool_count = start_pools(pools);

	each_job.updates = job_time * UPDATES_PER_MICROSECOND / MICROSECOND;
	each_job.words = (positive_option("bytes", 1 << 20) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
	each_job.sleep = option("sleep", 0);

	countdown_add(jobs);
	usage_begin();
	for (uint64_t i = 0; i < jobs; i++)
		peer_submit(pools[i % pool_count], computing_job, &run_times[i]);
	countdown_wait();
	usage_report();
	tally_check(jobs);
	report("at_once", (double)atomic_load_explicit(&most_running, memory_order_relaxed));
	report_percentiles(run_times, jobs);
}
