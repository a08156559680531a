/*
 * How many unfinished jobs a pool holds, counted without sharing a cache line per job.
 *
 * Each submitter counts what it has spent, and each worker what it has finished. The difference of the sums
 * is the truth. So that reading it does not touch every thread, the counters come in shards, and each shard
 * keeps its subtotal until an owner invalidates it. Threads that are idle or blocked then cost next to
 * nothing. tests/models/room.pml checks this.
 */
#pragma once

#include "os/compiler.h"
#include "queue/tail.h"
#include "sync/table.h"

/* One submitter's figures. Only it writes the counters. */
struct account {
	_Atomic uint64_t spent; /* accepted, plus the jobs of a call that is likely to be */
	_Atomic uint64_t accepted, rejected;
	_Atomic uint64_t *tail; /* holds the credit */
	_Atomic uint64_t *subtotal;
	uint32_t id;
	_Atomic uint32_t waiter; /* queue/waiters.c */
	bool holds_out;          /* it would rather be refused than scrape the last of the room together */
};

/* One worker's figures. Only it writes them. */
struct tally {
	CACHE_ALIGNED _Atomic uint64_t completed;
	_Atomic uint64_t cancelled;
	_Atomic uint64_t nested;           /* completed too, inside a job that waited for them */
	_Atomic uint64_t timers_completed; /* apart, as they took no room */
	_Atomic int more_running;          /* jobs that it has begun, less the one that a busy worker has */
	_Atomic uint64_t *subtotal;
};

struct job_totals {
	uint64_t submitted, completed, cancelled, rejected, timers_completed;
};

struct counters {
	struct table items, subtotals;
};

struct occupancy {
	struct counters tallies, accounts; /* of struct tally, and of pointers to struct account */
	_Atomic uint32_t next_account;
	_Atomic uint32_t bound;
	struct tally outside; /* shared by the threads that are not workers */
	/* Exempt work takes no room, but a drain and a stop wait for it: due timers, and dropped tasks on
	 * their way back. */
	CACHE_ALIGNED _Atomic uint64_t exempt_begun, exempt_ended;
};

void occupancy_init(struct occupancy *occupancy);
void occupancy_destroy(struct occupancy *occupancy);
int occupancy_add_account(struct occupancy *occupancy, struct account *account, _Atomic uint64_t *tail);
struct account *occupancy_account(const struct occupancy *occupancy, uint32_t id);

/* Worker `id`'s tally, or NULL if there is no memory. */
struct tally *occupancy_add_tally(struct occupancy *occupancy, int id);

/* Unfinished jobs: no more than there were at some moment of the call. */
uint64_t occupancy_jobs(const struct occupancy *occupancy);
uint64_t occupancy_finished(const struct occupancy *occupancy);
uint64_t occupancy_room(const struct occupancy *occupancy);

uint64_t occupancy_exempt(const struct occupancy *occupancy);

/* Whether there was a moment during the call with no unfinished job, and no exempt work. */
bool occupancy_is_zero(const struct occupancy *occupancy);

/* This one reads every counter. */
struct job_totals occupancy_totals(const struct occupancy *occupancy);

/* Takes away all unspent credit, and returns how many accounts had some. */
uint32_t occupancy_revoke_credit(struct occupancy *occupancy);

/* For the owner of a counter, after a change and a full fence. An account that has credit need not. */
static inline void subtotal_invalidate(_Atomic uint64_t *subtotal)
{
	if (unlikely(atom_load(subtotal, seq_cst)))
		atom_store(subtotal, 0, seq_cst);
}

static inline uint64_t tally_completed(const struct tally *tally)
{
	return atom_load(&tally->completed, acquire) + atom_load(&tally->nested, acquire);
}

static inline uint64_t tally_finished(const struct tally *tally)
{
	return tally_completed(tally) + atom_load(&tally->cancelled, acquire);
}

static inline void tally_note_running(struct tally *tally, int change)
{
	atom_store(&tally->more_running, atom_load(&tally->more_running, relaxed) + change, relaxed);
}

/* False if the account had that much already. */
bool account_set_credit(struct account *account, uint32_t credit);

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
