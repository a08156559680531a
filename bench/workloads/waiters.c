/* Far more submitters than a small pool has room for, each waiting for a place for its next job. */
#include "workloads.h"

#include <semaphore.h>
#include <stdatomic.h>

static struct {
	struct peer *pool;
	uint64_t sleep;
	pthread_barrier_t all_started;
	atomic_bool stopping;
	_Atomic uint64_t submitted;
	sem_t room;
} waiters;

/* Once the run is over the jobs are empty, so that the waiters get out soon. */
void waiters_job(void *unused)
{
	if (!atomic_load_explicit(&waiters.stopping, memory_order_relaxed))
		sleep_for(waiters.sleep);
	tally_job(unused);
}

static void run_and_make_room(void *unused)
{
	waiters_job(unused);
	sem_post(&waiters.room);
}

WEAK void peer_wait_and_submit(struct peer *pool)
{
	sem_wait(&waiters.room);
	peer_submit(pool, run_and_make_room, NULL);
}

static void *submit_until_stopped(void *unused)
{
	uint64_t jobs = 0;

	pthread_barrier_wait(&waiters.all_started);
	for (; !atomic_load_explicit(&waiters.stopping, memory_order_relaxed); jobs++)
		peer_wait_and_submit(waiters.pool);
	atomic_fetch_add_explicit(&waiters.submitted, jobs, memory_order_relaxed);
	return unused;
}

WORKLOAD(waiters)
{
	uint64_t count = positive_option("waiters", 1000);
	uint64_t places = positive_option("max_threads", 0) + positive_option("max_queued", 0);
	pthread_t *threads = allocate(count, sizeof(*threads));

	waiters.pool = start_pool();
	waiters.sleep = option("sleep", MILLISECOND);
	sem_init(&waiters.room, 0, (unsigned)places);
	pthread_barrier_init(&waiters.all_started, NULL, (unsigned)count + 1);
	for (uint64_t i = 0; i < count; i++)
		threads[i] = start_thread(submit_until_stopped, NULL);
	pthread_barrier_wait(&waiters.all_started);

	report("rate", tally_rate());
	usage_report();

	atomic_store_explicit(&waiters.stopping, true, memory_order_relaxed);
	for (uint64_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	tally_check(atomic_load_explicit(&waiters.submitted, memory_order_relaxed));
}
