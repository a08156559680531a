/* Lets the driver's thread sleep until the last job ends. Polling the tally would take CPU from the jobs. */
#include "driver.h"

#include <semaphore.h>
#include <stdatomic.h>

static CACHE_ALIGNED _Atomic uint64_t jobs_left;
static sem_t reached_zero;

__attribute__((constructor)) static void countdown_init(void)
{
	sem_init(&reached_zero, 0, 0);
}

void countdown_add(uint64_t jobs)
{
	atomic_fetch_add_explicit(&jobs_left, jobs, memory_order_relaxed);
}

void countdown_job(void *unused)
{
	tally_job(unused);
	/* Acquire and release: the last job passes on what all the others wrote. */
	if (atomic_fetch_sub_explicit(&jobs_left, 1, memory_order_acq_rel) == 1)
		sem_post(&reached_zero);
}

void countdown_wait(void)
{
	sem_wait(&reached_zero);
}
