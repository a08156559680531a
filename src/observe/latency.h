/* Reading the sampler's histograms. */
#pragma once

#include "pool/histogram.h"

/* Adds up the buckets from `*bucket` on that stand for no more than `time`, and moves past them. */
uint64_t latency_count_up_to(const struct histogram *histogram, unsigned *bucket, uint64_t time);
