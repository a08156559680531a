/* Not an executor but the floor under one: a thread that polls one cache line and runs what it finds
 * there. It takes one job at a time from one submitter, so it serves only for round trips. */
#include "workloads.h"

#include <sched.h>
#include <stdatomic.h>

struct peer {
	_Atomic uint64_t posted;
	peer_fn fn;
	void *arg;
};

static void *poll_line(void *argument)
{
	struct peer *line = argument;

	for (uint64_t taken = 0;; taken++) {
		for (unsigned spins = 0; atomic_load_explicit(&line->posted, memory_order_acquire) == taken;)
			relax(&spins);
		line->fn(line->arg);
	}
	return NULL;
}

/* The scheduler can leave two spinning threads on one CPU for a whole run, which would raise the floor. */
static void keep_apart(pthread_t poller)
{
	size_t here = (size_t)sched_getcpu();
	cpu_set_t own;
	cpu_set_t others;

	if (sched_getaffinity(0, sizeof(others), &others) != 0 || CPU_COUNT(&others) == 1)
		return;
	CPU_CLR(here, &others);
	CPU_ZERO(&own);
	CPU_SET(here, &own);
	if (pthread_setaffinity_np(poller, sizeof(others), &others) != 0 ||
	    sched_setaffinity(0, sizeof(own), &own) != 0)
		fail("could not put the two ends of the line on different CPUs");
}

struct peer *peer_start(int min_threads, int max_threads)
{
	struct peer *line = allocate(1, sizeof(*line));

	(void)min_threads;
	(void)max_threads;
	keep_apart(start_thread(poll_line, line));
	return line;
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	static _Thread_local uint64_t posted;

	peer->fn = fn;
	peer->arg = arg;
	atomic_store_explicit(&peer->posted, ++posted, memory_order_release);
}

/* The line is always ready, so its try is its submit. */
WORKLOAD(try_round_trip)
{
	measure_round_trips(start_pool(), offer_by_submit);
}
