/*
 * Waiting for a condition that others make true without a lock.
 *
 *	waiter:    key = event_arm(e); if (!condition) event_wait(e, key, deadline);
 *	notifier:  make the condition true; event_signal(e);
 *
 * Both sides write first and read second, so the condition needs seq_cst accesses or a full fence.
 * A signal costs one load while nobody waits.
 */
#pragma once

#include "os/futex.h"

/* All zero is ready for use. Odd means armed, and each signal moves on to the next even number. */
struct event {
	_Atomic uint32_t word;
};

static inline uint32_t event_arm(struct event *event)
{
	uint32_t key = atom_or(&event->word, 1, seq_cst) | 1;

	/* Pairs with the notifier's fence before event_signal(). */
	fence_after_rmw();
	return key;
}

/* It may return early; false means that the deadline has passed. */
static inline bool event_wait(struct event *event, uint32_t key, uint64_t deadline)
{
	return futex_wait(&event->word, key, deadline);
}

static inline bool event_is_armed(const struct event *event)
{
	return atom_load(&event->word, seq_cst) & 1;
}

static inline void event_signal(struct event *event)
{
	uint32_t word = atom_load(&event->word, seq_cst);

	/* Losing the CAS means that somebody else has signalled since we looked. */
	if ((word & 1) && atom_cas(&event->word, &word, word + 1, seq_cst, relaxed))
		futex_wake(&event->word);
}
