/*
 * A mailbox: the one cache line through which a worker with nothing to do is reached.
 *
 * Its owner polls it while it spins, and sleeps on it while it is parked. Whoever wants the worker claims it
 * by a CAS on the state, and never waits for it.
 */
#pragma once

#include "os/atomic.h"
#include "os/compiler.h"

#include <quay/base.h>

enum mail {
	MAIL_ABSENT, /* no thread, or one that has not begun or is leaving */
	MAIL_BUSY,
	MAIL_SPINNING, /* these four are ready */
	MAIL_PARKED,
	MAIL_WATCHING,       /* parked, and on duty as the standby */
	MAIL_CALLED,         /* the same, and must look at the queue again before it goes off duty */
	MAIL_NUDGED,         /* was spinning; will look at the queue, and pass the word on if it finds more */
	MAIL_WOKEN,          /* the same, but was parked */
	MAIL_WOKEN_WITH_JOB, /* the same, and runs the job that woke it after it has passed the word on */
	MAIL_JOB,            /* was given an admitted job */
	MAIL_SERVICE,        /* was given work that is not a job of the pool, such as a lease's */
	MAIL_RETIRE,
};

/*
 * Beside the state, the word has a bit that locks the payload. The owner changes state regardless of it, so
 * a sender that is frozen while it writes takes away hand-offs to one worker, and nothing else.
 */
#define MAILBOX_WRITING 16u

struct mailbox {
	CACHE_ALIGNED _Atomic uint32_t word;
	struct quay_job payload;
};

static inline bool mail_is_on_duty(enum mail state)
{
	return state == MAIL_WATCHING || state == MAIL_CALLED;
}

static inline bool mail_is_parked(enum mail state)
{
	return state == MAIL_PARKED || mail_is_on_duty(state);
}

static inline bool mail_is_ready(enum mail state)
{
	return state == MAIL_SPINNING || mail_is_parked(state);
}

static inline bool mail_is_present(enum mail state)
{
	return state != MAIL_ABSENT && state != MAIL_RETIRE;
}

static inline enum mail mailbox_state(const struct mailbox *mailbox)
{
	return atom_load(&mailbox->word, seq_cst) & ~MAILBOX_WRITING;
}

/* Replaces one state with another, if that is still the state. It wakes nobody. */
bool mailbox_change(struct mailbox *mailbox, enum mail from, enum mail to);

/* ---- The owner: become ready, look for work once more, wait, and open the mailbox. ---- */

/* `state` is MAIL_SPINNING or MAIL_PARKED. Mail that came while the owner spun stays. */
void mailbox_become_ready(struct mailbox *self, enum mail state);

/* Spins for up to `time`, and says in `*spun` for how long. True if mail came. */
bool mailbox_poll(const struct mailbox *self, uint64_t time, uint64_t *spun);

/* Sleeps until there is mail (false), or a call to be the standby (true). */
bool mailbox_sleep(struct mailbox *self);

/* The standby answers a call, looks for jobs, and then naps. It cannot go off duty with a call unanswered. */
bool mailbox_answer_call(struct mailbox *self);
void mailbox_nap(struct mailbox *self, uint64_t deadline);
bool mailbox_go_off_duty(struct mailbox *self);

/* Stops being ready, and returns what came: MAIL_BUSY for nothing. */
enum mail mailbox_open(struct mailbox *self, struct quay_job *job);
void mailbox_close(struct mailbox *self);

/* ---- Everybody else. Each returns whether it reached the owner. ---- */

/* Whether a standby that is napping should look at once. */
enum haste {
	HASTE_NONE,
	HASTE_NOW,
};

/* These three reach only an owner that is parked, and the last only one that is off duty too. */
bool mailbox_wake(struct mailbox *mailbox);
bool mailbox_call(struct mailbox *mailbox, enum haste haste);
bool mailbox_retire(struct mailbox *mailbox);

/* Hands a job or a service to an owner that is MAIL_SPINNING or MAIL_PARKED, as `expected` says. */
bool mailbox_deliver(struct mailbox *mailbox, enum mail expected, enum mail kind, struct quay_job job);
