/* Jobs that each submit their successor. A job's argument is its place in its chain, so a link touches no
 * memory of the driver's but the tally. */
#include "workloads.h"

#include <semaphore.h>
#include <stdatomic.h>

static struct {
	struct peer *pool;
	atomic_bool stopping;
	_Atomic uint64_t submitted;
	sem_t ended;
} chains CACHE_ALIGNED;

static void *as_argument(uintptr_t place)
{
	return (void *)place;
}

static void link_job(void *argument)
{
	uintptr_t place = (uintptr_t)argument;

	tally_job(NULL);
	if (!atomic_load_explicit(&chains.stopping, memory_order_relaxed)) {
		peer_submit(chains.pool, link_job, as_argument(place + 1));
		return;
	}
	atomic_fetch_add_explicit(&chains.submitted, place, memory_order_relaxed);
	sem_post(&chains.ended);
}

WORKLOAD(chains)
{
	uint64_t count = option("chains", 64);
	uint64_t own_threads = process_status("Threads");

	sem_init(&chains.ended, 0, 0);
	chains.pool = start_pool();
	for (uint64_t i = 0; i < count; i++)
		peer_submit(chains.pool, link_job, as_argument(1));
	report("rate", tally_rate());
	report("threads", (double)(process_status("Threads") - own_threads));

	atomic_store_explicit(&chains.stopping, true, memory_order_relaxed);
	for (uint64_t i = 0; i < count; i++)
		sem_wait(&chains.ended);
	tally_check(atomic_load_explicit(&chains.submitted, memory_order_relaxed));
}
