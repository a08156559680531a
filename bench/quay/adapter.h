/* What the workloads that only Quay runs have in common. */
#ifndef BENCH_QUAY_ADAPTER_H
#define BENCH_QUAY_ADAPTER_H

#include "driver.h"

#include <errno.h>
#include <quay/quay.h>
#include <string.h>

/* Gives the result of a call into Quay, and fails the run if that is an error. */
#define MUST(call) must((call), #call)

static inline int must(int result, const char *call)
{
	if (result < 0)
		fail("%s: %s", call, strerror(-result));
	return result;
}

/* Whether a call that gives -EBUSY when no thread is ready found one. */
static inline bool accepted(int result)
{
	return result != -EBUSY && must(result, "a hand-off") == 0;
}

/* A size of 0 leaves the default. */
struct quay_config config_from_options(int min_threads, int max_threads);
void read_stats(void *pool);

static inline struct peer *as_peer(struct quay_pool *pool)
{
	return (struct peer *)pool;
}

static inline struct quay_pool *as_pool(struct peer *peer)
{
	return (struct quay_pool *)peer;
}

#endif
