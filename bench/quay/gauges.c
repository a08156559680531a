/* Tries and statistics. */
#include "adapter.h"
#include "workloads.h"

static bool try_job(struct peer *peer, peer_fn fn, void *arg)
{
	return accepted(quay_try_execute(as_pool(peer), fn, arg));
}

WORKLOAD(try_round_trip)
{
	measure_round_trips(start_pool(), try_job);
}

static void miss(void *peer)
{
	if (try_job(peer, tally_job, NULL))
		fail("a saturated pool took a try");
}

WORKLOAD(try_miss)
{
	struct peer *peer = start_pool();
	struct quay_stats stats;

	MUST(quay_pool_stats(as_pool(peer), &stats));
	gate_close(peer, (uint64_t)stats.max_threads);
	report("call", time_call(miss, peer));
	gate_open();
	tally_check(0);
}

WORKLOAD(stats)
{
	report("call", time_call(read_stats, as_pool(start_pool())));
}
