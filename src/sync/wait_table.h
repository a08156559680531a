/*
 * Waiting on, and using, objects that their owners may free at any moment.
 *
 * Both tables are keyed by an object's address and lie outside it, so they can be used after the store that
 * lets the object go. Objects share entries, which costs a needless look or wait now and then.
 */
#pragma once

#include "os/compiler.h"
#include "sync/event.h"

/* The event on which waiters for `object` sleep. */
struct event *wait_event(const void *object);

/* Each has its own table, so that freeing a strand never waits for a slow call on a pool. */
enum pin_kind {
	PIN_POOL,
	PIN_STRAND,
	PIN_KINDS,
};

/*
 * Keeps `object` from being freed until unpin(). The caller must then check that it was still in use, since
 * the pin may have come too late. Wait-free.
 */
_Atomic uint32_t *pin(enum pin_kind kind, const void *object);

static inline void unpin(_Atomic uint32_t *pins)
{
	atom_sub(pins, 1, release);
}

/* Call it once `object` is out of use, and before freeing it. */
void await_unpinned(enum pin_kind kind, const void *object);

/* For a forked child, which has none of the threads that held them. */
void forget_pins(void);

/* One step of waiting for a thread that is a few instructions from done, and will tell nobody. */
void back_off(unsigned *steps);
