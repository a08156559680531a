/* Submitters that never let up. They take room in the window of jobs in flight a chunk at a time, so that
 * the driver adds only a loop counter to each submit. */
#include "workloads.h"

#include <stdatomic.h>

/* One submitter or another looks at a full window this often: well before it can run dry. */
#define POLL_INTERVAL (100 * MICROSECOND)
/* Long jobs get a smaller window, which holds this much work, or it would take minutes to drain. */
#define WINDOW_OF_WORK (MAX_IN_FLIGHT * MICROSECOND)

enum {
	MAX_CHUNK = 1024
};

static struct {
	struct peer **pools;
	size_t pool_count;
	pthread_t *submitters;
	uint64_t submitter_count;
	uint64_t job_time;
	uint64_t window;
	uint64_t chunk;
	uint64_t nap;
	atomic_bool stopping;
} flood CACHE_ALIGNED;
static struct {
	CACHE_ALIGNED _Atomic uint64_t jobs;
} issued;

static void working_job(void *unused)
{
	work_for(flood.job_time);
	tally_job(unused);
}

/* `finished` is this submitter's last reading of the tally, which it renews only when it has to. */
static bool claim_chunk(uint64_t *finished)
{
	uint64_t jobs = atomic_load_explicit(&issued.jobs, memory_order_relaxed);

	do {
		if (jobs + flood.chunk > *finished + flood.window)
			*finished = tally_total();
		if (jobs + flood.chunk > *finished + flood.window)
			return false;
	} while (!atomic_compare_exchange_weak_explicit(&issued.jobs, &jobs, jobs + flood.chunk,
	                                                memory_order_relaxed, memory_order_relaxed));
	return true;
}

static void *submit_until_stopped(void *unused)
{
	peer_fn job = flood.job_time ? working_job : tally_job;
	uint64_t finished = 0;
	size_t turn = 0;

	while (!atomic_load_explicit(&flood.stopping, memory_order_relaxed)) {
		if (!claim_chunk(&finished)) {
			sleep_for(flood.nap);
			continue;
		}
		struct peer *pool = flood.pools[turn++ % flood.pool_count];
		for (uint64_t left = flood.chunk; left > 0; left--)
			peer_submit(pool, job, NULL);
	}
	return unused;
}

static uint64_t clamp(uint64_t value, uint64_t least, uint64_t most)
{
	if (value < least)
		return least;
	return value > most ? most : value;
}

void flood_start(struct peer **pools, size_t count)
{
	flood.pools = pools;
	flood.pool_count = count;
	flood.submitter_count = option("submitters", 1);
	flood.job_time = option("job_time", 0);
	flood.window = flood.job_time > MICROSECOND ? WINDOW_OF_WORK / flood.job_time : MAX_IN_FLIGHT;
	/* Preempted submitters may sit on a quarter of the window, and a nap lets an eighth of it drain. */
	flood.chunk = clamp(flood.window / (4 * flood.submitter_count), 1, MAX_CHUNK);
	flood.nap = flood.submitter_count *
	            clamp(flood.window * flood.job_time / (8 * usable_cpus()), POLL_INTERVAL, SECOND);

	flood.submitters = allocate(flood.submitter_count, sizeof(pthread_t));
	for (uint64_t i = 0; i < flood.submitter_count; i++)
		flood.submitters[i] = start_thread(submit_until_stopped, NULL);
}

void flood_stop(void)
{
	atomic_store_explicit(&flood.stopping, true, memory_order_relaxed);
	for (uint64_t i = 0; i < flood.submitter_count; i++)
		pthread_join(flood.submitters[i], NULL);
	tally_check(atomic_load_explicit(&issued.jobs, memory_order_relaxed));
}

WORKLOAD(flood)
{
	static struct peer *pools[PEER_MAX_POOLS];
	uint64_t own_threads = process_status("Threads");

	flood_start(pools, start_pools(pools));
	report("rate", tally_rate());
	report("threads", (double)(process_status("Threads") - own_threads - flood.submitter_count));
	flood_stop();
}
