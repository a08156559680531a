/*
 * Submitters that sleep for room, in a lock-free queue.
 *
 * The rule: while there are more free places than waiters on their way to take one, wake the oldest. Whoever
 * changes any of the three applies it, so room is never left unused, and no crowd wakes for one place.
 * tests/models/waiters.pml checks this.
 */
#pragma once

#include "queue/occupancy.h"
#include "sync/ring.h"

struct waiters {
	const struct occupancy *occupancy;
	struct ring *ring;       /* of account ids + 1, each at most once */
	_Atomic uint32_t queued; /* at least the ring's length, and cheaper to read */
	_Atomic uint64_t woken; /* and yet to leave; the high half counts those that have left, against ABA */
	_Atomic int tied_up;    /* the pool's own jobs among them, with no timeout */
};

int waiters_init(struct waiters *waiters, const struct occupancy *occupancy, uint32_t max_accounts);
void waiters_destroy(struct waiters *waiters);

/* A waiter joins, sleeps until it is woken or late, tries for room, and leaves. */
void waiters_join(struct waiters *waiters, struct account *account);
void waiters_sleep(struct account *account, uint64_t deadline);
void waiters_leave(struct waiters *waiters, struct account *account);

/* Applies the rule. */
void waiters_wake_for_room(struct waiters *waiters);
void waiters_wake_all(struct waiters *waiters);

static inline bool waiters_are_queued(const struct waiters *waiters)
{
	return atom_load(&waiters->queued, seq_cst);
}

/* Whether a newcomer who can wait should queue, and not take what may be another's place. */
static inline bool waiters_come_first(const struct waiters *waiters)
{
	return waiters_are_queued(waiters) || (uint32_t)atom_load(&waiters->woken, relaxed);
}
