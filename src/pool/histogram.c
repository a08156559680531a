#include "pool/histogram.h"

#include <quay/base.h>

static unsigned bucket_of(uint64_t time)
{
	unsigned shift = 63 - (unsigned)__builtin_clzll(time | HISTOGRAM_STEPS) - HISTOGRAM_STEP_BITS;

	return shift * HISTOGRAM_STEPS + (unsigned)(time >> shift);
}

uint64_t histogram_middle(unsigned bucket)
{
	unsigned shift = bucket < HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;
	uint64_t width = UINT64_C(1) << shift;

	return (bucket - shift * HISTOGRAM_STEPS) * width + width / 2;
}

void histogram_add(struct histogram *histogram, uint64_t time, uint32_t weight)
{
	uint64_t total = time * weight;

	atom_raise(&histogram->max, time);
	if (total >= QUAY_SEC(1))
		atom_add(&histogram->total_seconds, total / QUAY_SEC(1), relaxed);
	atom_add(&histogram->total_nanoseconds, total % QUAY_SEC(1), relaxed);
	/* Last, so that a reader who finds the sample finds a maximum that covers it. */
	atom_add(&histogram->weights[bucket_of(time)], weight, release);
}

double histogram_total(const struct histogram *histogram)
{
	return (double)atom_load(&histogram->total_seconds, relaxed) * (double)QUAY_SEC(1) +
	       (double)atom_load(&histogram->total_nanoseconds, relaxed);
}
