/* A wait-free histogram of weighted times. Each power of two has 32 buckets, so a middle is within 1.6%. */
#pragma once

#include "os/atomic.h"

#define HISTOGRAM_STEP_BITS 5
#define HISTOGRAM_STEPS (1u << HISTOGRAM_STEP_BITS)
#define HISTOGRAM_BUCKETS ((64 - HISTOGRAM_STEP_BITS + 1) * HISTOGRAM_STEPS)

/* All zero is empty. */
struct histogram {
	_Atomic uint64_t max;
	_Atomic uint64_t total_seconds, total_nanoseconds; /* one word would wrap after 584 years of waits */
	_Atomic uint64_t weights[HISTOGRAM_BUCKETS];
};

void histogram_add(struct histogram *histogram, uint64_t time, uint32_t weight);

/* The sum of time by weight, in nanoseconds. */
double histogram_total(const struct histogram *histogram);

/* The time that a bucket stands for. */
uint64_t histogram_middle(unsigned bucket);

static inline uint64_t histogram_weight(const struct histogram *histogram, unsigned bucket)
{
	return atom_load(&histogram->weights[bucket], acquire);
}

static inline uint64_t histogram_max(const struct histogram *histogram)
{
	return atom_load(&histogram->max, relaxed);
}
