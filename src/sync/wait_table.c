#include "sync/wait_table.h"

#include <quay/base.h>
#include <sched.h>
#include <string.h>

#define TABLE_BITS 8

/* A few microseconds. A thread that takes longer has lost its CPU, and may need ours. */
#define SPINS_BEFORE_YIELD 128

/* A yield is cheaper than a sleep, but it never lets a lower real-time priority run. */
#define YIELDS_BEFORE_NAP 64
#define BACK_OFF_NAP QUAY_US(20)

/* New pins go to one count while the other is waited for, so a stream of them cannot prolong a wait. */
struct pins {
	CACHE_ALIGNED _Atomic uint32_t counts[2];
	atomic_bool current;
};

static struct pins pin_table[PIN_KINDS][1 << TABLE_BITS];

static size_t index_of(const void *object)
{
	return (uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
}

struct event *wait_event(const void *object)
{
	static struct {
		CACHE_ALIGNED struct event event;
	} events[1 << TABLE_BITS];

	return &events[index_of(object)].event;
}

_Atomic uint32_t *pin(enum pin_kind kind, const void *object)
{
	struct pins *pins = &pin_table[kind][index_of(object)];
	_Atomic uint32_t *count = &pins->counts[atom_load(&pins->current, relaxed)];

	atom_add(count, 1, seq_cst);
	/* Pairs with await_unpinned(): either it sees the pin, or the caller sees the object out of use. */
	fence_after_rmw();
	return count;
}

void await_unpinned(enum pin_kind kind, const void *object)
{
	struct pins *pins = &pin_table[kind][index_of(object)];

	/* Pairs with the fence in pin(). */
	full_fence();
	for (int which = 0; which < 2; which++) {
		for (unsigned steps = 0; atom_load(&pins->counts[which], acquire); back_off(&steps))
			atom_store(&pins->current, !which, relaxed);
	}
}

void forget_pins(void)
{
	memset(pin_table, 0, sizeof(pin_table));
}

void back_off(unsigned *steps)
{
	if (++*steps < SPINS_BEFORE_YIELD)
		cpu_relax();
	else if (*steps < SPINS_BEFORE_YIELD + YIELDS_BEFORE_NAP)
		sched_yield();
	else
		futex_nap(BACK_OFF_NAP);
}
