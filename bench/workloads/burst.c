/* A burst of empty jobs into a pool whose workers have gone to sleep. */
#include "workloads.h"

/* Longer than any executor here spins before it parks. */
#define REST (3 * MILLISECOND)

WORKLOAD(burst)
{
	struct peer *pool = start_pool();
	uint64_t jobs = option("jobs", 256);
	uint64_t warm = warm_up_time() / REST;
	uint64_t bursts = warm + measured_time() / REST + 1;
	uint64_t *times = allocate(bursts, sizeof(*times));

	for (uint64_t burst = 0; burst < bursts; burst++) {
		sleep_for(REST);

		uint64_t began = now();

		for (uint64_t i = 0; i < jobs; i++)
			peer_submit(pool, tally_job, NULL);
		tally_await((burst + 1) * jobs);
		times[burst] = now() - began;
	}
	tally_check(bursts * jobs);
	report("p50", percentile(times + warm, bursts - warm, 50));
}
