/* A worker: the thread that runs jobs, and the record that serves one such thread after another. */
#pragma once

#include "os/clock.h"
#include "os/thread.h"
#include "sched/interrupt.h"
#include "sched/linger.h"
#include "sched/sched.h"

#include <sys/param.h>

enum life {
	LIFE_VACANT,
	LIFE_STARTING,
	LIFE_WORKING,
	LIFE_LEAVING, /* out of the headcount */
	LIFE_ENDED,   /* about to be joinable */
};

/* What the manager last saw of a worker; see sched/watch.c. */
struct sighting {
	uint64_t job_number, since, cpu_time;
	bool reported;
};

struct worker {
	CACHE_ALIGNED struct sched *sched;
	int id;
	struct taker taker;
	struct tally *tally;
	_Atomic uint64_t *outcome; /* the counter that the running job will add to */
	struct slot job;
	struct seat seat;
	struct interrupt interrupt;
	struct idler idler;
	struct linger linger;
	struct submitter *submitter; /* NULL if there was no memory for it */
	bool in_headcount;

	CACHE_ALIGNED _Atomic enum life life;
	_Atomic int tid;
	_Atomic(const void *) lease; /* the one that it serves */
	_Atomic uint64_t idle_since, completed_before;
	uint64_t idle_after_job;

	CACHE_ALIGNED pthread_t thread; /* from here on, the manager's */
	struct sighting in_seat, in_job;
};

extern THREAD_LOCAL struct worker *current_worker;

/* A vacant record, or NULL. */
struct worker *worker_create(struct sched *sched, int id);

/* The body of its thread, which the caller has added to the headcount. */
void *worker_main(void *worker);

void worker_format_name(const struct worker *worker, char name[THREAD_NAME_SIZE]);

static inline bool worker_is_in_job(const struct worker *worker)
{
	return job_number_is_running(interrupt_job_number(&worker->interrupt));
}

static inline const void *worker_lease(const struct worker *worker)
{
	return atom_load(&worker->lease, seq_cst);
}

/* For other threads: returns a job number, and that job if it is running, else a NULL one. */
uint64_t worker_read_job(const struct worker *worker, struct quay_job *job);

/* The calling thread, if it is running an unleased job of this scheduler. */
static inline struct worker *worker_inside(const struct sched *sched)
{
	struct worker *self = current_worker;

	return self && self->sched == sched && self->outcome && worker_is_in_job(self) ? self : NULL;
}

/* Has the running job counted as cancelled rather than completed. */
static inline void worker_count_as_cancelled(struct worker *self)
{
	self->outcome = &self->tally->cancelled;
}

/* ---- For a service, which has the worker to itself ---- */

void worker_set_lease(struct worker *self, const void *lease);

/* Runs a job that the pool does not count. It starts interrupted if `*closing` is set. */
void worker_run_leased(struct worker *self, struct quay_job job, const atomic_bool *closing);

/* Runs a job that was admitted. */
void worker_run_admitted(struct worker *self, struct quay_job job);
