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

/* Code that has a lease's one thread to itself, in place of posted jobs, and may swap it for another. */
struct tenant {
	void (*serve)(struct tenant *tenant);       /* on each new member, without the lock */
	void (*give_notice)(struct tenant *tenant); /* the lease is closing */
	void (*destroy)(struct tenant *tenant);
	struct quay_lease *lease;
};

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
	struct tenant *tenant;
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

/* As quay_lease_acquire(), for one thread and with no timeout. On success the lease owns `tenant`. */
int lease_to_tenant(struct quay_pool *pool, const char *owner, struct tenant *tenant);

/* For the thread that a tenant has last: closes the lease and leaves it. */
void lease_end_tenancy(struct quay_lease *lease);

/* The cleanup handler of a member that runs its owner's code. */
void lease_leave_by_pthread_exit(void *lease);

/* With the control lock or inside an RCU read. */
#define for_each_lease(lease, leases)                                                \
	for (struct quay_lease *lease = atom_load(&(leases)->first, acquire); lease; \
	     (lease) = atom_load(&(lease)->next, acquire))
