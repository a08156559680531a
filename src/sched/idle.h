/*
 * Workers that have nothing to do, and how to reach them.
 *
 * Each worker has a one-line mailbox, which it polls while it spins and sleeps on while it is parked. A
 * worker says that it is ready and then looks for work once more; a submitter lists a job and then looks
 * for a ready worker. Both use seq_cst, so one of them sees the other. Whoever wants a ready worker claims
 * it by a CAS on the mailbox, and never waits for it.
 *
 * Nothing here counts searchers, as a count would be one more line to pass between cores with each job.
 * Hints name the mailboxes worth reading instead: the spinners', the standby's and the last to be woken. A
 * stale hint costs only a needless wake-up. tests/models/scheduler.pml checks this.
 */
#pragma once

#include "os/thread.h"
#include "sync/bitmap.h"
#include "sync/table.h"

#include <quay/config.h>

#define MAX_SPIN_THREADS 256

enum mail {
	MAIL_ABSENT, /* no thread, or one that has not begun or is leaving */
	MAIL_BUSY,
	MAIL_SPINNING, /* these four are ready */
	MAIL_PARKED,
	MAIL_WATCHING, /* parked, and on duty as the standby */
	MAIL_CALLED,   /* the same, and must look at the queue again before it goes off duty */
	MAIL_NUDGED,   /* was spinning; will look at the queue, and pass the word on if it finds more */
	MAIL_WOKEN,    /* the same, but was parked */
	MAIL_JOB,      /* was given an admitted job */
	MAIL_SERVICE,  /* was given work that is not a job of the pool, such as a lease's */
	MAIL_RETIRE,
};

/* Whether a standby that is napping should look at once. */
enum haste {
	HASTE_NONE,
	HASTE_NOW,
};

struct mailbox {
	CACHE_ALIGNED _Atomic uint32_t word;
	struct quay_job payload;
};

/* A worker's own side. */
struct idler {
	struct mailbox *mailbox;
	int id;
	int spin_place;
	int64_t spin_credit; /* in nanoseconds; it spins while this is positive */
	uint64_t jobs_run, moved_at;
};

struct idle {
	enum quay_idle mode;
	const struct thread_home *home;
	_Atomic int spin_places;
	struct table mailboxes;
	struct bitmap parked; /* may lag: workers clear their own bits */
	CACHE_ALIGNED _Atomic(struct mailbox *) last_woken;
	CACHE_ALIGNED _Atomic(struct mailbox *) standby; /* it stays so while it is off duty */
	_Atomic int submitter_cpu; /* where a submitter that found no spinner last ran */
	CACHE_ALIGNED _Atomic(struct mailbox *) spinners[MAX_SPIN_THREADS];
	struct mailbox nobody;
};

void idle_init(struct idle *idle, enum quay_idle mode, const struct thread_home *home);
void idle_destroy(struct idle *idle);
int idle_add_worker(struct idle *idle, struct idler *idler, int id);

/* ---- The worker: say that it is ready, look for work, wait, and open the mailbox. ---- */

/* False if jobs have been too rare to pay for it. `jobs_run` counts the worker's. */
bool idle_spin_is_worth_it(const struct idle *idle, struct idler *self, uint64_t jobs_run);
/* False if others are at it. */
bool idle_start_spinning(struct idle *idle, struct idler *self);

/* The kernel may wake a worker on the CPU of a busy submitter, and leave it there while another is idle. */
bool idle_is_on_submitters_cpu(const struct idle *idle);
bool idle_leave_submitters_cpu(struct idle *idle, struct idler *self); /* false if it is still there */

enum spin {
	SPIN_HAS_MAIL,
	SPIN_GOES_ON,
	SPIN_IS_OVER,
};

/* Polls for one short round. */
enum spin idle_spin(struct idle *idle, struct idler *self);

void idle_start_parking(struct idle *idle, struct idler *self);

/* True if the worker has been called to be the standby, and false if it has mail. */
bool idle_sleep(struct idler *self);
void idle_note_sleep(struct idler *self, uint64_t time);
void idle_forget_sleeps(struct idler *self);

/* The standby answers a call, looks for jobs, and then naps. It can go off duty only with no call to answer.
 */
bool idle_is_on_duty(const struct idler *self);
bool idle_is_standby(const struct idle *idle, const struct idler *self);
bool idle_answer_call(struct idler *self);
void idle_nap(struct idler *self, uint64_t deadline);
bool idle_go_off_duty(struct idler *self);

/* For a worker that leaves its CPU free: takes the next call from a standby that may be waiting for a busy
 * one. */
void idle_relieve_standby(struct idle *idle, struct idler *self);

/* Stops being ready, and returns what came: MAIL_BUSY for nothing. */
enum mail idle_open_mail(struct idle *idle, struct idler *self, struct quay_job *job);
void idle_leave(struct idler *self);

/* ---- Everybody else. Each returns whether it reached a worker. ---- */

void idle_note_submitter(struct idle *idle);

/* Makes sure, without a system call, that a worker is about to look at the queue. */
bool idle_alert_searcher(struct idle *idle);
bool idle_wake_parked(struct idle *idle);

/* Makes sure that a standby will look at the queue. With one on duty, that takes no system call. */
bool idle_call_standby(struct idle *idle, enum haste haste);
bool idle_make_standby(struct idle *idle, int id);

/* Has another parked worker look once, as the standby would. */
bool idle_call_deputy(struct idle *idle);

/* Sends up to `count` ready workers to look, and returns how many. */
int idle_wake_many(struct idle *idle, int count);

bool idle_hand_to_spinner(struct idle *idle, enum mail kind, struct quay_job job);
bool idle_hand_to_parked(struct idle *idle, enum mail kind, struct quay_job job);
bool idle_retire(struct idle *idle, struct idler *idler);

enum mail idle_state(const struct idler *idler);
int idle_ready_count(const struct idle *idle);
bool idle_has_ready(const struct idle *idle);
bool idle_has_spinner(const struct idle *idle);

bool idle_standby_is_called(const struct idle *idle);

/* Whether the last worker to be woken has yet to run. */
bool idle_has_woken(const struct idle *idle);

static inline bool mail_is_parked(enum mail state)
{
	return state >= MAIL_PARKED && state <= MAIL_CALLED;
}

static inline bool mail_is_ready(enum mail state)
{
	return state == MAIL_SPINNING || mail_is_parked(state);
}

static inline bool mail_is_present(enum mail state)
{
	return state != MAIL_ABSENT && state != MAIL_RETIRE;
}

static inline void idle_allow_spinners(struct idle *idle, int count)
{
	atom_store(&idle->spin_places, count, relaxed);
}

static inline int idle_spinners_allowed(const struct idle *idle)
{
	return atom_load(&idle->spin_places, relaxed);
}

static inline int idle_parked_count(const struct idle *idle)
{
	return bitmap_count(&idle->parked);
}

/* For a submitter that expects a hand-off to work. */
static inline void idle_prefetch_spinner(const struct idle *idle)
{
	prefetch_for_write(atom_load(&idle->spinners[0], relaxed));
}
