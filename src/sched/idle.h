/*
 * Workers that have nothing to do, and how to reach them.
 *
 * Each worker has a one-line mailbox, which it polls while it spins and sleeps on while it is parked. A
 * worker says that it is ready and then looks for work once more; a submitter lists a job and then looks
 * for a ready worker. Both use seq_cst, so one of them sees the other. Whoever wants a ready worker claims
 * it by a CAS on the mailbox, and never waits for it.
 *
 * Nothing here counts searchers, as a count would be one more line to pass between cores with each job.
 * Two hints name the mailboxes worth reading instead, and a stale hint costs only a needless wake-up.
 * tests/models/wake.pml checks this.
 */
#pragma once

#include "sync/bitmap.h"
#include "sync/table.h"

#include <quay/config.h>

#define MAX_SPIN_THREADS 256

enum mail {
	MAIL_ABSENT, /* no thread, or one that has not begun or is leaving */
	MAIL_BUSY,
	MAIL_SPINNING, /* ready */
	MAIL_PARKED,   /* ready */
	MAIL_NUDGED,   /* was spinning; will look at the queue, and pass the word on if it finds more */
	MAIL_WOKEN,    /* the same, but was parked */
	MAIL_JOB,      /* was given an admitted job */
	MAIL_SERVICE,  /* was given work that is not a job of the pool, such as a lease's */
	MAIL_RETIRE,
};

struct mailbox {
	CACHE_ALIGNED _Atomic uint32_t word;
	int id;
	struct quay_job payload;
};

/* A worker's own side. */
struct idler {
	struct mailbox *mailbox;
	int id;
	int spin_place;
	int spin_score; /* spinning is on while this is positive */
	unsigned rests_without_spin;
};

struct idle {
	enum quay_idle mode;
	int spin_places;
	struct table mailboxes;
	struct bitmap parked; /* may lag: workers clear their own bits */
	CACHE_ALIGNED _Atomic(struct mailbox *) last_woken;
	_Atomic int
	        wakers; /* threads inside the system call, where the one that they wake may preempt them */
	CACHE_ALIGNED _Atomic(struct mailbox *) spinners[MAX_SPIN_THREADS];
	struct mailbox nobody;
};

void idle_init(struct idle *idle, enum quay_idle mode, int spin_threads);
void idle_destroy(struct idle *idle);
int idle_add_worker(struct idle *idle, struct idler *idler, int id);

/* ---- The worker: say that it is ready, look for work, wait, and open the mailbox. ---- */

/* False if spinning has not been paying, or others are at it. */
bool idle_start_spinning(struct idle *idle, struct idler *self);

/* Polls for up to `time`. True if mail came; `*spun` grows by the time taken. */
bool idle_spin(struct idler *self, uint64_t time, uint64_t *spun);

/* Polls for as long as the mode allows, given the time already spun. */
bool idle_spin_out(struct idle *idle, struct idler *self, uint64_t spun);

void idle_start_parking(struct idle *idle, struct idler *self);
void idle_sleep(struct idler *self, uint64_t parked_at);

/* Stops being ready, and returns what came: MAIL_BUSY for nothing. */
enum mail idle_open_mail(struct idle *idle, struct idler *self, struct quay_job *job);
void idle_leave(struct idler *self);

/* ---- Everybody else. Each returns whether it reached a worker. ---- */

/* Makes sure, without a system call, that a worker is about to look at the queue. */
bool idle_alert_searcher(struct idle *idle);
bool idle_wake_parked(struct idle *idle);

/* Sends up to `count` ready workers to look, and returns how many. */
int idle_wake_many(struct idle *idle, int count);

bool idle_hand_to_spinner(struct idle *idle, enum mail kind, struct quay_job job);
bool idle_hand_to_parked(struct idle *idle, enum mail kind, struct quay_job job);
bool idle_retire(struct idler *idler);

enum mail idle_state(const struct idler *idler);
bool idle_has_ready(const struct idle *idle);
bool idle_has_spinner(const struct idle *idle);

/* The last worker to be woken, unless it is ready again or gone; else -1. */
int idle_newcomer(const struct idle *idle);

/* Whether the last worker to be woken has yet to run. */
bool idle_has_woken(const struct idle *idle);

/* Whether either party to a wake-up may be waiting for a CPU. */
bool idle_wake_is_under_way(const struct idle *idle);

static inline bool mail_is_ready(enum mail state)
{
	return state == MAIL_SPINNING || state == MAIL_PARKED;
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
