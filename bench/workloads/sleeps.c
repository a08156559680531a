/* Many blocking jobs at once, into a pool that has to grow for them. */
#include "workloads.h"

#define SLEEP_TIME (5 * MILLISECOND)

/* Every executor starts from this many idle threads, those that begin with none too. */
enum {
	FIRST_THREADS = 8
};

static void sleeping_job(void *unused)
{
	sleep_for(SLEEP_TIME);
	countdown_job(unused);
}

WORKLOAD(sleeps)
{
	uint64_t jobs = option("jobs", 2000);
	struct peer *pool = start_pool();

	countdown_add(jobs);
	gate_close(pool, FIRST_THREADS);
	gate_open();
	sleep_for(SLEEP_TIME);

	usage_begin();
	for (uint64_t i = 0; i < jobs; i++)
		peer_submit(pool, sleeping_job, NULL);
	countdown_wait();
	usage_report();
	tally_check(jobs);
}
