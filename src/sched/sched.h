/*
 * The scheduler: the parts that submitters, workers and the manager share, and the rules that tie them.
 *
 * The rule that strands no job: whoever makes jobs available, or takes one and leaves others, runs the wake
 * check. That finds a worker who is already searching, or a seated one to rely on, or wakes one, or asks
 * the manager for one. The worker who comes does the same, until the queue is empty.
 */
#pragma once

#include "queue/submitter.h"
#include "sched/headcount.h"
#include "sched/idle.h"
#include "sched/roster.h"
#include "sched/seats.h"
#include "sched/settings.h"

/* Counters for the gauges. They move when threads come and go, not with jobs. */
struct history {
	_Atomic uint64_t threads_started, threads_retired, spawn_failures;
	_Atomic uint64_t peak_threads, peak_queued;
	_Atomic uint64_t
	        peak_in_sight; /* a cheap overestimate of the backlog; a new peak calls for a sample */
};

/* What workers and tries tell the manager about the reserve, and stalls. */
struct notices {
	atomic_bool tried;            /* since the manager last cleared this */
	_Atomic int reserve_in_force; /* written by the manager */
	atomic_bool reserve_ran_short;
	atomic_bool stalls_unwatched; /* the next worker to get busy rings the bell */
};

struct sched {
	struct submitters submitters;
	const struct settings *settings;
	struct quay_job fill_vacancy; /* a worker that has taken a vacancy in a lease calls this */
	/* Optional. The manager calls it in each round, and by the time that it returns; a stop waits until
	 * that is QUAY_FOREVER. */
	uint64_t (*chore)(struct sched *sched, uint64_t now, bool stopping);
	CACHE_ALIGNED _Atomic struct headcount headcount;
	struct limits limits;
	struct notices notices;
	struct roster roster;
	CACHE_ALIGNED struct event bell; /* the manager's */
	CACHE_ALIGNED struct history history;
	struct admission admission;
	struct run_queue queue;
	struct idle idle;
	struct seats seats;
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

static inline int sched_unleased_threads(const struct sched *sched)
{
	return sched_headcount(sched).max - atom_load(&sched->limits.leased_threads, seq_cst);
}

/* Queues admitted jobs, all or none (-ENOMEM). `maker` is set if the caller is a job of this pool. */
int sched_enqueue(struct sched *sched, struct submitter *self, struct taker *maker,
                  const struct quay_job *jobs, size_t count);

/* Gives an admitted job to a spinning worker, if it would overtake nothing. */
bool sched_hand_off(struct sched *sched, struct submitter *self, struct quay_job job);

/* Gives an admitted job, or a service, to any ready worker. */
bool sched_hand_to_ready(struct sched *sched, enum mail kind, struct quay_job job);

/* The wake check. False if jobs are waiting that no present worker will see to. */
bool sched_wake_for_jobs(struct sched *sched);

/* The same, and then asks the manager for a thread. */
void sched_pass_on(struct sched *sched);

/* Whether brisk workers can do without a wake-up for now. If not, the manager's next tick makes up for it. */
bool sched_brisk_can_cope(const struct sched *sched);

/* Sends one more ready worker to look, if there is a seat for it. */
void sched_call_for_help(struct sched *sched);

/* Stops workers taking from the queue, and lets them again. A worker that is busy may take once more. */
void sched_pause(struct sched *sched);
void sched_resume(struct sched *sched);

/* After a pause: gives sprints, which hide their jobs, the few ticks that they take to end. */
void sched_await_sprints(struct sched *sched);

/* A worker has stopped being ready. */
void sched_note_busy(struct sched *sched);
void sched_note_try(struct sched *sched);
