/* Many blocking jobs at once, into a pool that has to grow for them. */
#include "workloads.h"

#include <semaphore.h>
#include <stdatomic.h>

#define SLEEP_TIME (5 * MILLISECOND)

/* Every executor starts from this many idle threads, those that begin with none too. */
enum {
	FIRST_THREADS = 8
};

static _Atomic uint64_t jobs_left;
static sem_t all_slept;

static void sleeping_job(void *unused)
{
	sleep_for(SLEEP_TIME);
	tally_job(unused);
	if (atomic_fetch_sub_explicit(&jobs_left, 1, memory_order_relaxed) == 1)
		sem_post(&all_slept);
}

WORKLOAD(sleeps)
{
	uint64_t jobs = option("jobs", 2000);
	uint64_t own_threads = process_status("Threads");
	struct peer *pool = start_pool();

	sem_init(&all_slept, 0, 0);
	atomic_store_explicit(&jobs_left, jobs, memory_order_relaxed);
	gate_close(pool, FIRST_THREADS);
	gate_open();
	sleep_for(SLEEP_TIME);

	uint64_t began = now();

	for (uint64_t i = 0; i < jobs; i++)
		peer_submit(pool, sleeping_job, NULL);
	sem_wait(&all_slept);
	report("elapsed", (double)(now() - began));
	report("threads", (double)(process_status("Threads") - own_threads));
	tally_check(jobs);
}
