/*
 * Waiting in objects that their users may free at any moment. No submit waits in either of these.
 *
 * A latch is a lock for a few stores' worth of work. Waiters poll it, so that releasing it is a plain store.
 * A bench is an event that lies outside the object, so it can be signalled after the store that lets the
 * object go; objects share benches, which costs a needless look now and then.
 */
#pragma once

#include "os/compiler.h"
#include "sync/event.h"

/* One step of waiting for a thread that is a few instructions from done, and will tell nobody. */
void back_off(unsigned *steps);

/* All zero is free. The word is LATCH_HELD, or else an even note that the last holder left. */
struct latch {
	_Atomic uint32_t word;
};

#define LATCH_HELD 1u

static inline uint32_t latch_note(const struct latch *latch)
{
	return atom_load(&latch->word, acquire);
}

static inline bool latch_try_lock(struct latch *latch)
{
	return atom_swap(&latch->word, LATCH_HELD, acquire) != LATCH_HELD;
}

static inline void latch_lock(struct latch *latch)
{
	for (unsigned steps = 0; unlikely(!latch_try_lock(latch));)
		while (atom_load(&latch->word, relaxed) == LATCH_HELD)
			back_off(&steps);
}

static inline void latch_unlock_with(struct latch *latch, uint32_t note)
{
	atom_store(&latch->word, note, release);
}

static inline void latch_unlock(struct latch *latch)
{
	latch_unlock_with(latch, 0);
}

struct event *bench_of(const void *object);
