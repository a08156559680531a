/*
 * Workers that have nothing to do, and how to find one.
 *
 * A worker says in its mailbox that it is ready, and then looks for work once more. A submitter lists a job,
 * and then looks for a ready worker. Both use seq_cst, so one of them sees the other.
 *
 * Nothing here counts searchers, as a count would be one more line to pass between cores with each job.
 * Hints name the mailboxes worth reading instead: the spinners', the standby's and the last to be woken. A
 * stale hint costs only a needless wake-up. tests/models/scheduler.pml checks this.
 */
#pragma once

#include "sync/bitmap.h"
#include "sync/mailbox.h"
#include "sync/table.h"

#define MAX_SPIN_THREADS 256

struct idle {
	_Atomic int spin_places; /* how many of `spinners` may be used */
	struct table mailboxes;
	struct bitmap parked; /* may lag: workers clear their own bits */
	CACHE_ALIGNED _Atomic(struct mailbox *) last_woken;
	CACHE_ALIGNED _Atomic(struct mailbox *) standby; /* it stays so while it is off duty */
	_Atomic int submitter_cpu; /* where a submitter that found no spinner last ran */
	CACHE_ALIGNED _Atomic(struct mailbox *) spinners[MAX_SPIN_THREADS];
	struct mailbox nobody; /* what an empty hint names */
};

void idle_init(struct idle *idle);

/* Each of these returns whether it reached a worker. */

/* Makes sure, without a system call, that a worker is about to look at the queue. */
bool idle_alert_searcher(struct idle *idle);
bool idle_wake_parked(struct idle *idle);

/* Makes sure that a standby will look at the queue. With one on duty, that takes no system call. */
bool idle_call_standby(struct idle *idle, enum haste haste);
bool idle_make_standby(struct idle *idle, int id);

/* Has a parked worker that is not the standby look once, as the standby would. */
bool idle_call_deputy(struct idle *idle);

bool idle_hand_to_spinner(struct idle *idle, enum mail kind, struct quay_job job);
bool idle_hand_to_parked(struct idle *idle, enum mail kind, struct quay_job job);

/* Sends up to `count` ready workers to look, and returns how many. */
int idle_wake_many(struct idle *idle, int count);

int idle_ready_count(const struct idle *idle);
bool idle_has_spinner(const struct idle *idle);

static inline bool idle_has_ready(const struct idle *idle)
{
	return idle_has_spinner(idle) || !bitmap_is_empty(&idle->parked);
}

static inline struct mailbox *idle_standby(const struct idle *idle)
{
	return atom_load(&idle->standby, seq_cst);
}

static inline bool idle_standby_is_called(const struct idle *idle)
{
	return mailbox_state(idle_standby(idle)) == MAIL_CALLED;
}

/* Whether the last worker to be woken has yet to run. */
static inline bool idle_has_woken(const struct idle *idle)
{
	enum mail state = mailbox_state(atom_load(&idle->last_woken, seq_cst));

	return state == MAIL_WOKEN || state == MAIL_WOKEN_WITH_JOB;
}

static inline struct mailbox *idle_spinner(const struct idle *idle, int place)
{
	return atom_load(&idle->spinners[place], seq_cst);
}

static inline int idle_spinners_allowed(const struct idle *idle)
{
	return atom_load(&idle->spin_places, relaxed);
}

/* For a submitter that expects a hand-off to work. */
static inline void idle_prefetch_spinner(const struct idle *idle)
{
	prefetch_for_write(atom_load(&idle->spinners[0], relaxed));
}
