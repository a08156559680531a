/* An executor with the fault that $FAULT names. It runs each job on the thread that submits it. */
#include "peer.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct peer {
	atomic_int next_job_runs;
};

struct peer *peer_start(int min_threads, int max_threads)
{
	static struct peer peer;
	const char *fault = getenv("FAULT");

	(void)min_threads;
	(void)max_threads;
	if (!fault || strcmp(fault, "crash") == 0)
		abort();
	if (strcmp(fault, "hang") == 0)
		pause();
	atomic_init(&peer.next_job_runs, 1 + (strcmp(fault, "repeat") == 0) - (strcmp(fault, "lose") == 0));
	return &peer;
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	for (int runs = atomic_exchange_explicit(&peer->next_job_runs, 1, memory_order_relaxed); runs > 0;
	     runs--)
		fn(arg);
}
