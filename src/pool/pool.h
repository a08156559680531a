/* A pool: the scheduler and its manager, and the parts that control calls work on. */
#pragma once

#include "os/fork.h"
#include "pool/abort.h"
#include "pool/control.h"
#include "pool/lease.h"
#include "pool/lifecycle.h"
#include "sched/manager.h"

#include <quay/quay.h>

/* Timers, and tasks that follow a group. Each is submitted when it leaves the wheel, to run or not. */
struct timer_counts {
	CACHE_ALIGNED _Atomic uint64_t offered, refused;
	CACHE_ALIGNED _Atomic uint64_t submitted, cancelled;
};

struct quay_pool {
	struct sched sched;
	struct sampler *sampler; /* NULL without record_latency */
	struct layer *layer;     /* the task layer's own */
	unsigned fork_generation;
	struct settings settings;
	struct manager manager;
	struct control control;
	struct lifecycle lifecycle;
	struct abort abort;
	struct leases leases;
	struct timer_counts timer_counts;
	int reported_parallelism; /* by the last quay_pool_get_config(), or 0 */
};

static inline struct quay_pool *pool_of(struct sched *sched)
{
	return container_of(sched, struct quay_pool, sched);
}

/* What every public call checks first. */
static inline int pool_check(const struct quay_pool *pool)
{
	if (unlikely(!pool))
		return -EINVAL;
	return unlikely(pool->fork_generation != fork_generation()) ? -ECHILD : 0;
}

/* Copies a struct to a caller that may have been built against a shorter or a longer one. */
void copy_sized(void *to, size_t to_size, const void *from, size_t from_size);
