/*
 * The bound on accepted and unfinished jobs, kept exactly without sharing a cache line per job.
 *
 * Each submitter counts what it has spent, and each worker what it has finished; the difference of the
 * sums is the truth, and is slow to read. So submitters draw credit in bulk from `budget`, which only ever
 * understates the room. When it runs out, the sums decide: either the pool is really full, or a recount
 * revokes all unspent credit and refills the budget. Anybody who meets a recount finishes it, so nobody
 * waits, and credit that sits with an idle or frozen submitter cannot hold the pool shut.
 */
#pragma once

#include "os/compiler.h"
#include "queue/tail.h"
#include "sync/event.h"
#include "sync/table.h"

enum gate {
	GATE_CLOSED,
	GATE_INSIDERS, /* only the pool's own jobs may submit */
	GATE_OPEN,
};

/* One submitter's figures. Only it writes them. */
struct account {
	_Atomic uint64_t spent; /* accepted, plus the jobs of a call that is likely to be */
	_Atomic uint64_t accepted, rejected;
	_Atomic uint64_t *tail; /* holds the credit */
	bool has_drawn;
	bool holds_out; /* it would rather be refused than scrape the last of the room together */
	struct account *next;
};

/* One worker's figures. Only it writes them. */
struct tally {
	CACHE_ALIGNED _Atomic uint64_t completed;
	_Atomic uint64_t cancelled;
};

struct admission_totals {
	uint64_t submitted, completed, cancelled, rejected;
};

struct admission {
	struct table tallies;
	_Atomic(struct account *) accounts;
	_Atomic uint32_t drawers; /* accounts that have ever drawn from the budget; most workers' never do */
	_Atomic uint32_t bound;
	struct event *bell; /* rings when the last job ends behind a gate that is not open */
	struct event room;  /* a job has ended, or the bound or the gate has changed */
	struct event quiet; /* the last job has ended */
	CACHE_ALIGNED _Atomic uint64_t budget;
	struct tally outside; /* shared by the threads that are not workers */
};

void admission_init(struct admission *admission, struct event *bell);
void admission_destroy(struct admission *admission);
void admission_add_account(struct admission *admission, struct account *account, _Atomic uint64_t *tail);

/* Worker `id`'s tally, or NULL if there is no memory. */
struct tally *admission_tally(struct admission *admission, int id);

/* When these return, no credit from before is left. */
void admission_set_bound(struct admission *admission, uint32_t bound);
void admission_set_gate(struct admission *admission, enum gate gate);
enum gate admission_gate(const struct admission *admission);

/* Spends room for `jobs`, or gives -EAGAIN or -ESHUTDOWN. Then accept or withdraw them. */
int admission_admit(struct admission *admission, struct account *account, uint32_t jobs, bool insider);
void admission_withdraw(struct admission *admission, struct account *account);

/* Each ends accepted jobs that no worker will count. */
void admission_complete(struct admission *admission, uint64_t jobs);
void admission_cancel(struct admission *admission, uint64_t jobs);

/* Unfinished jobs: no more than there were at some moment of the call. */
uint64_t admission_outstanding(const struct admission *admission);

/* Whether there was a moment during the call with no unfinished job. */
bool admission_is_quiet(const struct admission *admission);

struct admission_totals admission_totals(const struct admission *admission);

/* Tells waiters about jobs that have ended. Call it after a full fence. */
void admission_report(struct admission *admission);

/* As admission_report(), for a worker that goes on to another job. */
static inline void admission_report_room(struct admission *admission)
{
	if (unlikely(event_is_armed(&admission->room)))
		event_signal(&admission->room);
}

/* Comes before the CAS that takes the credit, so that a recount which finds it gone sees the jobs. */
static inline void account_spend(struct account *account, uint32_t jobs)
{
	atom_store(&account->spent, atom_load(&account->accepted, relaxed) + jobs, release);
}

static inline void account_accept(struct account *account)
{
	atom_store(&account->accepted, atom_load(&account->spent, relaxed), release);
}

static inline void account_reject(struct account *account, uint64_t jobs)
{
	own_counter_add(&account->rejected, jobs);
}
