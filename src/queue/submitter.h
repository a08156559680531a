/*
 * What one thread keeps for one pool, and how it finds that again.
 *
 * The thread and the pool own the record together, and either may go first. A record whose thread has
 * gone is adopted by the next new thread, open batch and all; one whose pool has gone is freed by its
 * thread. Records name their pool by a serial number, since a new pool may get an old one's address.
 */
#pragma once

#include "queue/admission.h"
#include "queue/run_queue.h"

struct submitter {
	CACHE_ALIGNED uint64_t pool_serial;
	struct account account;
	struct lane lane;
	atomic_bool in_call;
	bool handed_off; /* its last job went straight to a worker */
	_Atomic int owners;
	struct submitter *next_in_thread, *next_in_pool;
	CACHE_ALIGNED char scratch[CACHE_PAIR]; /* zeroed; for the layers above, and only its thread's */
};

/* A pool's submitters. */
struct submitters {
	uint64_t serial;
	struct run_queue *queue;
	struct admission *admission;
	_Atomic(struct submitter *) all;
	_Atomic int64_t places_left;
};

/* Each thread's records, chained by serial number; so many pools are each found at the first try. */
#define SUBMITTER_BUCKETS 16
extern THREAD_LOCAL struct submitter *thread_submitters[SUBMITTER_BUCKETS];

int submitters_init(struct submitters *submitters, struct run_queue *queue, struct admission *admission,
                    uint32_t max_count);

/* Waits for calls that are still returning. They may read any record, so this comes before the destroy. */
void submitters_await_calls(const struct submitters *submitters);
void submitters_destroy(struct submitters *submitters);

/* The calling thread's record, made on first use; NULL if there is no room for it. */
struct submitter *submitter_attach(struct submitters *submitters);

/* The calling thread's record, if it can be had without a search. Never in a forked child's old pool. */
static inline struct submitter *submitter_at_hand(const struct submitters *submitters)
{
	struct submitter *self = thread_submitters[submitters->serial % SUBMITTER_BUCKETS];

	return self && self->pool_serial == submitters->serial ? self : NULL;
}

/* A job can finish, and its pool be destroyed, before its submit returns. These hold that off. */
static inline void submitter_enter(struct submitter *self)
{
	atom_store(&self->in_call, true, relaxed);
}

static inline void submitter_leave(struct submitter *self)
{
	atom_store(&self->in_call, false, release);
}

/* The whole of a submit under load. Once the job is out it touches nothing of the pool. */
static inline bool submitter_extend(struct submitter *self, struct quay_job job)
{
	uint64_t tail = lane_tail(&self->lane);

	if (unlikely(tail_is_between_stretches(tail) || !lane_can_extend(&self->lane, tail) ||
	             tail_credit(tail) == 0))
		return false;
	account_spend(&self->account, 1);
	if (unlikely(!lane_extend(&self->lane, tail, job, 1)))
		return false; /* admission_admit() takes it from here. */
	account_accept(&self->account);
	return true;
}
