#include "queue/waiters.h"

#include "os/futex.h"

/* Takes one from the low half of `woken`, and adds one to the high half. */
#define ONE_HAS_LEFT ((UINT64_C(1) << 32) - 1)

enum waiter_state {
	WAITER_NONE,
	WAITER_QUEUED,
	WAITER_GONE, /* it has left, but its entry is still on the ring, and serves the record's next wait */
	WAITER_WOKEN,
};

int waiters_init(struct waiters *waiters, const struct occupancy *occupancy, uint32_t max_accounts)
{
	waiters->occupancy = occupancy;
	waiters->ring = ring_create(max_accounts);
	return waiters->ring ? 0 : -ENOMEM;
}

void waiters_destroy(struct waiters *waiters)
{
	ring_destroy(waiters->ring);
}

/* Takes the oldest entry off the ring. The caller has counted it as woken, which is undone if it has gone. */
static void wake_oldest(struct waiters *waiters)
{
	uint32_t entry = ring_get(waiters->ring);

	if (entry) {
		_Atomic uint32_t *word = &occupancy_account(waiters->occupancy, entry - 1)->waiter;
		uint32_t state = WAITER_QUEUED;

		atom_sub(&waiters->queued, 1, seq_cst);
		while (!atom_cas(word, &state, state == WAITER_QUEUED ? WAITER_WOKEN : WAITER_NONE, seq_cst,
		                 seq_cst))
			;
		if (state == WAITER_QUEUED) {
			futex_wake(word);
			return;
		}
	}
	atom_sub(&waiters->woken, 1, seq_cst);
}

void waiters_wake_for_room(struct waiters *waiters)
{
	while (ring_length(waiters->ring)) {
		uint64_t woken = atom_load(&waiters->woken, seq_cst);

		if (occupancy_room(waiters->occupancy) <= (uint32_t)woken)
			return;
		if (atom_cas(&waiters->woken, &woken, woken + 1, seq_cst, relaxed))
			wake_oldest(waiters);
	}
}

void waiters_wake_all(struct waiters *waiters)
{
	for (uint32_t left = ring_length(waiters->ring); left; left--) {
		atom_add(&waiters->woken, 1, seq_cst);
		wake_oldest(waiters);
	}
	waiters_wake_for_room(waiters);
}

void waiters_join(struct waiters *waiters, struct account *account)
{
	if (atom_swap(&account->waiter, WAITER_QUEUED, seq_cst) == WAITER_NONE) {
		atom_add(&waiters->queued, 1, seq_cst);
		ring_put(waiters->ring, account->id + 1);
	}
	/* Pairs with the fence before admission_report(): we see the room, or its maker sees us. */
	fence_after_rmw();
	waiters_wake_for_room(waiters);
}

void waiters_sleep(struct account *account, uint64_t deadline)
{
	while (atom_load(&account->waiter, seq_cst) == WAITER_QUEUED &&
	       futex_wait(&account->waiter, WAITER_QUEUED, deadline))
		;
}

void waiters_leave(struct waiters *waiters, struct account *account)
{
	uint32_t queued = WAITER_QUEUED;

	if (atom_cas(&account->waiter, &queued, WAITER_GONE, seq_cst, seq_cst))
		return;
	atom_store(&account->waiter, WAITER_NONE, relaxed);
	atom_add(&waiters->woken, ONE_HAS_LEFT, seq_cst);
	waiters_wake_for_room(waiters);
}
