/* Jobs that block until they have all started, submitted in the middle of a flood. */
#include "workloads.h"

#include <semaphore.h>

/* Lets the pool settle back into the flood. */
#define REST (2 * MILLISECOND)

static pthread_barrier_t barrier;
static sem_t left;

static void meeting_job(void *met_at)
{
	/* One thread, the serial one, gets a result other than 0. */
	if (pthread_barrier_wait(&barrier) != 0)
		*(uint64_t *)met_at = now();
	sem_post(&left);
}

static uint64_t time_meeting(struct peer *pool, unsigned party)
{
	uint64_t began = now();
	uint64_t met_at = 0;

	for (unsigned i = 0; i < party; i++)
		peer_submit(pool, meeting_job, &met_at);
	for (unsigned i = 0; i < party; i++)
		sem_wait(&left);
	return met_at - began;
}

WORKLOAD(rendezvous)
{
	static struct peer *pool;
	unsigned party = (unsigned)option("party", 4);
	uint64_t *times = allocate(measured_time() / REST + 2, sizeof(*times));
	size_t meetings = 0;

	pthread_barrier_init(&barrier, NULL, party);
	sem_init(&left, 0, 0);
	pool = start_pool();
	flood_start(&pool, 1);
	sleep_for(warm_up_time());
	for (uint64_t end = now() + measured_time(); meetings == 0 || now() < end; sleep_for(REST))
		times[meetings++] = time_meeting(pool, party);
	flood_stop();
	report_percentiles(times, meetings);
}
