/*
 * The bound on accepted and unfinished jobs, kept exactly without sharing a cache line per job.
 *
 * The pool's occupancy is the truth, and is too slow to read for each job. So submitters draw credit in bulk
 * from `budget`, which only ever understates the room. When it runs out, the occupancy decides: either the
 * pool is really full, or a recount revokes all unspent credit and refills the budget. Anybody who meets a
 * recount finishes it, so nobody waits, and credit that sits with an idle or frozen submitter cannot hold the
 * pool shut.
 */
#pragma once

#include "queue/waiters.h"
#include "sync/event.h"

enum gate {
	GATE_CLOSED,
	GATE_INSIDERS, /* only the pool's own jobs may submit */
	GATE_OPEN,
};

struct admission {
	struct occupancy occupancy;
	CACHE_ALIGNED struct waiters waiters;
	struct event *bell; /* rings when the last job ends behind a gate that is not open */
	struct event quiet; /* the last job has ended */
	CACHE_ALIGNED _Atomic uint64_t budget;
	_Atomic uint32_t rivals; /* accounts that had credit at the last recount */
};

/* `admission` must be zeroed, and can be destroyed after a failure. */
int admission_init(struct admission *admission, uint32_t max_accounts, struct event *bell);
void admission_destroy(struct admission *admission);

/* When these return, no credit from before is left. */
void admission_set_bound(struct admission *admission, uint32_t bound);
void admission_set_gate(struct admission *admission, enum gate gate);
enum gate admission_gate(const struct admission *admission);

static inline bool gate_is_shut(enum gate gate, bool to_insider)
{
	return gate < (to_insider ? GATE_INSIDERS : GATE_OPEN);
}

/* Spends room for `jobs`, or gives -EAGAIN or -ESHUTDOWN. Then accept or withdraw them. */
int admission_admit(struct admission *admission, struct account *account, uint32_t jobs, bool insider);
void admission_withdraw(struct admission *admission, struct account *account);

/* Each ends accepted jobs that no worker will count. */
void admission_complete(struct admission *admission, uint64_t jobs);
void admission_cancel(struct admission *admission, uint64_t jobs);

/* Begin exempt work only for something that is already keeping the pool from stopping. */
static inline void admission_begin_exempt(struct admission *admission)
{
	atom_add(&admission->occupancy.exempt_begun, 1, seq_cst);
}

void admission_end_exempt(struct admission *admission);

/* For a worker, after a full fence: makes the room of the jobs that it has finished available. */
static inline void admission_report_room(struct admission *admission, struct tally *tally)
{
	subtotal_invalidate(tally->subtotal);
	if (unlikely(waiters_are_queued(&admission->waiters)))
		waiters_wake_for_room(&admission->waiters);
}

/* The same for a worker that has no next job, so that its last may have been the pool's last. */
void admission_report(struct admission *admission, struct tally *tally);
