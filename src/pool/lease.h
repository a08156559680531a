/*
 * Leases: workers that have left the queue to wait for one owner's jobs.
 *
 * Acquiring takes the threads out of the pool's budget and posts vacancies. Workers fill those ahead of any
 * job, and then stay in lease.c until the lease closes. Everything here is under the control lock, except
 * that observers read the list through RCU.
 */
#pragma once

#include "sync/event.h"
#include "sync/rcu.h"

#include <quay/lease.h>

struct quay_lease {
	struct retired retired;
	_Atomic(struct quay_lease *) next;
	struct quay_pool *pool;
	const char *owner;
	int threads;
	_Atomic int members;
	_Atomic int jobs;    /* running or about to */
	atomic_bool closing; /* by a release or a stop; members leave as their jobs end */
	bool in_budget;
	struct event job_posted;
	int posted_count;
	struct quay_job posted[];
};

struct leases {
	_Atomic(struct quay_lease *) first;
	_Atomic int members; /* of all leases */
	struct graveyard graveyard;
};

void leases_destroy(struct leases *leases);

/* The service of a worker that has taken a vacancy. */
void leases_fill_vacancy(void *pool);

/* For a stop. The handles stay valid. */
void leases_revoke_all(struct quay_pool *pool);

/* With the control lock or inside an RCU read. */
#define for_each_lease(lease, leases)                                                \
	for (struct quay_lease *lease = atom_load(&(leases)->first, acquire); lease; \
	     (lease) = atom_load(&(lease)->next, acquire))
