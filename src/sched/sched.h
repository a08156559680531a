/*
 * The scheduler: the parts that submitters, workers and the manager share, and the rule that ties them.
 *
 * Whoever makes jobs available, takes one and leaves others, or gives up a permit runs the wake check:
 *
 *	If a worker is already searching, rely on it.
 *	Else, if no worker holds a permit, wake one.
 *	Else, call the standby, which starts when it finds a CPU free.
 *	If no thread is parked for either, ask the manager for one.
 *
 * Whoever comes runs the check again, until the queue is empty. tests/models/scheduler.pml checks this.
 * sched_wake() is the rule. Only fan_out() wakes a worker beyond it, and that is for speed alone.
 *
 * To wake a worker for every job that waits would take a burst of computations to max_threads. To wake one
 * whenever a permit is free would preempt a busy submitter, or another pool, for milliseconds. And to take a
 * worker for blocked when its job is slow mistakes computing for blocking.
 */
#pragma once

#include "queue/submitter.h"
#include "queue/urgent.h"
#include "sched/crew.h"
#include "sched/headcount.h"
#include "sched/idle.h"
#include "sched/load.h"
#include "sched/machine.h"
#include "sched/permits.h"
#include "sched/standby.h"
#include "sched/worker.h"

/* Counters for the gauges. They move when threads come and go, not with jobs. */
struct history {
	_Atomic uint64_t threads_started, threads_retired, spawn_failures;
	_Atomic uint64_t peak_threads, peak_queued;
	_Atomic uint64_t
	        peak_in_sight; /* a cheap overestimate of the backlog; a new peak calls for a sample */
};

/* What others tell the manager. */
struct notices {
	atomic_bool tried;            /* since the manager last cleared this */
	_Atomic int reserve_in_force; /* written by the manager */
	atomic_bool reserve_ran_short;
	atomic_bool may_be_trapped;   /* see machine_can_trap_workers() */
	atomic_bool stalls_unwatched; /* the next worker to get busy rings the bell */
};

struct sched {
	struct submitters submitters;
	const struct settings *settings;
	struct quay_job fill_vacancy; /* a worker that has taken a vacancy in a lease calls this */
	quay_fn serve_urgent;         /* the job for an item of the urgent queue */
	/* The manager calls it in each round, and by `*deadline`. A stop waits while it returns true. */
	bool (*chore)(struct sched *sched, uint64_t now, bool stopping, uint64_t *deadline);
	CACHE_ALIGNED _Atomic struct headcount headcount;
	struct limits limits;
	struct notices notices;
	CACHE_ALIGNED struct event bell; /* the manager's */
	CACHE_ALIGNED struct history history;
	struct admission admission;
	struct run_queue queue;
	struct urgent urgent;
	struct idle idle;
	struct permits permits;
	struct standby standby;
	struct load load;
	struct crew crew;
	struct machine machine;
};

/* `sched` must be zeroed, and can be destroyed after a failure. */
int sched_init(struct sched *sched, const struct settings *settings, struct quay_job fill_vacancy);
void sched_destroy(struct sched *sched);

static inline struct headcount sched_headcount(const struct sched *sched)
{
	return atom_load(&sched->headcount, seq_cst);
}

static inline bool sched_is_aborting(const struct sched *sched)
{
	return sched_headcount(sched).order == ORDER_ABORT;
}

static inline void sched_ring_manager(struct sched *sched)
{
	event_signal(&sched->bell);
}

/* Moves the thread limit and the bound on jobs. The caller serialises changes. */
void sched_resize(struct sched *sched, int max_threads, int leased_threads);

/* After a change to the limit on permits: takes back those above it. */
void sched_trim_permits(struct sched *sched);

static inline int sched_unleased_threads(const struct sched *sched)
{
	return sched_headcount(sched).max - atom_load(&sched->limits.leased_threads, seq_cst);
}

/* Queues admitted jobs, all or none (-ENOMEM). `maker` is set if the caller is a job of this pool. */
int sched_enqueue(struct sched *sched, struct submitter *self, struct worker *maker,
                  const struct quay_job *jobs, size_t count);

/* Gives an admitted job to a worker that spins, or would be woken for it, if it would overtake nothing. */
bool sched_hand_off(struct sched *sched, struct submitter *self, struct quay_job job);

/* Gives an admitted job to any ready worker, or a service to one that will have a CPU at once. */
bool sched_hand_to_ready(struct sched *sched, enum mail kind, struct quay_job job);

/* Queues an item ahead of the backlog. With HASTE_NOW it gets a worker even while every permit is held. */
void sched_push_urgent(struct sched *sched, struct urgent_item *item, enum haste haste);

/* NULL if there is none, or another is taking one and will pass the ticket on. */
struct urgent_item *sched_take_urgent(struct sched *sched, struct urgent_filter filter);

/* For the manager: run_queue_sweep(). False if this is not the moment. */
bool sched_sweep(struct sched *sched, bool (*drop)(struct quay_job entry));

/* Whether a worker is ready, or can be started. */
bool sched_has_thread_to_spare(const struct sched *sched);

/* Whether a worker could take a job now. */
bool sched_has_jobs(struct sched *sched);

/* The wake check, for jobs that are known to wait. False if it has had to ask the manager, or could not. */
bool sched_wake(struct sched *sched, enum haste haste);

/* The same, if any job waits. */
void sched_pass_on(struct sched *sched, enum haste haste);

/* Stops workers taking from the queue, and lets them again. A worker that is busy may take once more. */
void sched_pause(struct sched *sched);
void sched_resume(struct sched *sched);

/* A worker has stopped being ready. */
void sched_note_busy(struct sched *sched);

/* Keeps an automatic reserve in force. */
void sched_note_try(struct sched *sched);
