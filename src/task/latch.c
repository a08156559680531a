#include "task/latch.h"

#include <quay/base.h>

/* A few microseconds. A holder that takes longer has lost its CPU, and needs ours. */
#define SPINS_BEFORE_SLEEP 128
#define BACK_OFF_NAP QUAY_US(20)

#define BENCH_BITS 8

void latch_wait(struct latch *latch)
{
	for (unsigned spins = 0; spins < SPINS_BEFORE_SLEEP; spins++) {
		uint32_t seen = atom_load(&latch->word, relaxed);

		if (seen == LATCH_FREE && atom_cas(&latch->word, &seen, LATCH_HELD, acquire, relaxed))
			return;
		cpu_relax();
	}
	while (atom_swap(&latch->word, LATCH_WANTED, acquire) != LATCH_FREE)
		futex_wait(&latch->word, LATCH_WANTED, QUAY_FOREVER);
}

struct event *bench_of(const void *object)
{
	static struct {
		CACHE_ALIGNED struct event event;
	} benches[1 << BENCH_BITS];

	return &benches[(uintptr_t)object * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BENCH_BITS)].event;
}

void back_off(unsigned *steps)
{
	if (++*steps < SPINS_BEFORE_SLEEP)
		cpu_relax();
	else
		futex_nap(BACK_OFF_NAP);
}
