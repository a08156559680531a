/* A worker's record, which serves one thread after another, and the steps of that thread's loop. */
#pragma once

#include "os/clock.h"
#include "os/thread.h"
#include "sched/sched.h"

/* A worker takes so many tasks of a strand, or urgent jobs, in a row, and for about so long. */
#define MAX_RUN_COUNT 64
#define MAX_RUN_TIME QUAY_US(500)

struct worker {
	CACHE_ALIGNED union {
		struct worker_view view;
		struct {
			struct sched *sched;
			struct tally *tally;
			int id;
		};
	};
	struct taker taker;
	_Atomic uint64_t *outcome; /* the counter that the running job will add to */
	struct slot job;
	_Atomic(const void *) tag; /* by which crew_interrupt() can name the running job */
	_Atomic uint64_t uncounted;
	struct permit permit;
	struct interrupt interrupt;
	struct mailbox *mailbox;
	int spin_place;
	int64_t spin_credit; /* in nanoseconds; it spins while this is positive */
	uint64_t jobs_credited, moved_at;
	bool in_headcount;
	uint64_t slept_for, woke_after_job; /* of its last sleep */
	unsigned brief_sleeps;
	bool is_fresh;             /* it has slept, and not yet taken a job */
	bool may_share_cpu;        /* it has started as the standby, or is back from a job that blocked */
	bool is_batch;             /* the standby's policy is in force */
	unsigned long timer_slack; /* from before that */
	uint64_t cpu_time_mark, jobs_mark; /* when it last checked for a crowd */
	unsigned urgent_run;               /* urgent jobs in a row */
	uint32_t urgent_run_claims;
	uint64_t urgent_run_began;
	uint64_t fast_until; /* the job number up to which its jobs are taken to be short */

	CACHE_ALIGNED _Atomic int tid;
	_Atomic struct thread_handle handle;
	_Atomic(const void *) lease; /* the one that it serves */
	_Atomic uint64_t idle_since, completed_before;
	uint64_t idle_after_job;

	/* What others have noted about it. */
	CACHE_ALIGNED _Atomic uint64_t asleep_at; /* its CPU time when the standby last found it asleep */
	_Atomic uint64_t guessed_at;              /* the same, when it only seemed so */
	_Atomic uint64_t overrun_began;           /* its CPU time, about when that job did */
	pthread_t thread;                         /* from here on, the manager's */
	uint64_t stall_job, stall_since;
	bool stall_is_reported;
};

/* On a manager's thread, its scheduler. */
extern THREAD_LOCAL const struct sched *managed_here;

static inline int worker_count(const struct sched *sched)
{
	return atom_load(&sched->crew.records, seq_cst);
}

static inline struct worker *worker_at(const struct sched *sched, int id)
{
	return table_at(&sched->crew.workers, (uint32_t)id);
}

static inline int sched_awake_workers(const struct sched *sched)
{
	return sched_headcount(sched).threads - bitmap_count(&sched->idle.parked);
}

static inline bool worker_is_in_job(const struct worker *worker)
{
	return job_number_is_running(interrupt_job_number(&worker->interrupt));
}

static inline bool is_on_submitters_cpu(const struct sched *sched)
{
	int cpu = sched_getcpu();

	return cpu >= 0 && atom_load(&sched->idle.submitter_cpu, relaxed) == cpu;
}

/* For other threads: returns a job number, and that job if it is running, else a NULL one. */
uint64_t worker_read_job(const struct worker *worker, struct quay_job *job);

/* ---- worker.c ---- */

int worker_init(struct worker *worker, struct sched *sched, int id);

/* The body of its thread, which the caller has added to the headcount. */
void *worker_main(void *worker);

/* ---- search.c ---- */

/* Claims a job, and passes the wake check on. False if there is none for this worker. */
bool worker_find_job(struct worker *self, struct quay_job *job);

/* Is ready until there is mail, or reason to look at the queue (MAIL_BUSY). */
enum mail worker_rest(struct worker *self, struct quay_job *job);

/* ---- urgent.c ---- */

/* Whether there is an urgent item, and a permit for it. `self` may be NULL for a worker that has none. */
bool urgent_is_within_reach(const struct sched *sched, const struct worker *self);

/* Without `even_after_run`, a worker that has had a run of them gets none, so that the backlog moves too. */
bool worker_take_urgent(struct worker *self, bool even_after_run, struct quay_job *job);

/* ---- spin.c ---- */

/* Becomes a spinner, if that has been paying and there is a place. */
bool spin_begin(struct worker *self);

/* True if mail came, and false if it is time to park. */
bool spin_for_mail(struct worker *self);
void spin_add_credit(struct worker *self, uint64_t earned, uint64_t spent);

/* The kernel may wake a worker on the CPU of a busy submitter, and leave it there while another is idle.
 * False if it is still there. */
bool worker_leave_submitters_cpu(struct worker *self);

/* ---- jobs.c ---- */

/* Runs `job`, and then those that the worker already knows of, until something needs its attention. */
void worker_run_jobs(struct worker *self, struct quay_job job);

/* Ends whatever pthread_exit() has cut short. */
void worker_count_out_job(struct worker *self);

/* Gives up the permit, for a worker that will not be back at the queue soon. */
void worker_step_aside(struct worker *self, enum permit_state why);
