#include "task/latch.h"

#include <quay/base.h>
#include <sched.h>

/* A few microseconds. A holder that takes longer has lost its CPU, and may need ours. */
#define SPINS_BEFORE_YIELD 128

/* A yield is cheaper than a sleep, but it never lets a lower real-time priority run. */
#define YIELDS_BEFORE_NAP 64
#define BACK_OFF_NAP QUAY_US(20)

#define BENCH_BITS 8

struct event *bench_of(const void *object)
{
	static struct {
		CACHE_ALIGNED struct event event;
	} benches[1 << BENCH_BITS];

	return &benches[(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BENCH_BITS)].event;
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
