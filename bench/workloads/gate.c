/* Holds threads of a pool inside jobs. */
#include "workloads.h"

#include <semaphore.h>

static sem_t arrived;
static sem_t released;
static uint64_t held;

static void held_job(void *unused)
{
	(void)unused;
	sem_post(&arrived);
	sem_wait(&released);
	sem_post(&arrived);
}

__attribute__((constructor)) static void gate_init(void)
{
	sem_init(&arrived, 0, 0);
	sem_init(&released, 0, 0);
}

void gate_close(struct peer *pool, uint64_t threads)
{
	for (held = 0; held < threads; held++) {
		peer_submit(pool, held_job, NULL);
		sem_wait(&arrived);
	}
}

void gate_open(void)
{
	for (uint64_t i = 0; i < held; i++)
		sem_post(&released);
	for (; held > 0; held--)
		sem_wait(&arrived);
}
