/*
 * Waiting in objects that their users may free at any moment. No submit waits in either of these.
 *
 * A latch is a one-word mutex for a few stores' worth of work. A bench is an event that lies outside the
 * object, so it can be signalled after the store that lets the object go; objects share benches, which costs
 * a needless look now and then.
 */
#pragma once

#include "os/compiler.h"
#include "sync/event.h"

enum {
	LATCH_FREE,
	LATCH_HELD,
	LATCH_WANTED
};

struct latch {
	_Atomic uint32_t word;
};

void latch_wait(struct latch *latch);

static inline void latch_lock(struct latch *latch)
{
	uint32_t seen = LATCH_FREE;

	if (unlikely(!atom_cas(&latch->word, &seen, LATCH_HELD, acquire, relaxed)))
		latch_wait(latch);
}

static inline void latch_unlock(struct latch *latch)
{
	if (unlikely(atom_swap(&latch->word, LATCH_FREE, release) == LATCH_WANTED))
		futex_wake(&latch->word);
}

struct event *bench_of(const void *object);

/* One step of waiting for a thread that is a few instructions from done, and will tell nobody. */
void back_off(unsigned *steps);
