/* What each pool keeps for tasks. */
#pragma once

#include "pool/pool.h"
#include "task/slots.h"
#include "task/timers.h"

/* Tasks that are past their deadline are searched for no more often than this. */
#define SHED_INTERVAL QUAY_MS(3)

struct layer {
	struct slots slots;
	atomic_bool dones_may_pile_up; /* see task/dead.h */

	/* Entries in the run queue whose tasks have been taken back; see task/dead.h. */
	CACHE_ALIGNED _Atomic int64_t dead;
	struct event swept;

	CACHE_ALIGNED _Atomic int waiters_asleep; /* jobs in a wait with no timeout */

	/* The manager's. */
	uint64_t next_shed, next_trim;

	/* The list of all pools; see task/pools.h. */
	struct link in_pools;
	struct quay_pool *pool;
	bool is_listed;

	struct timers timers; /* last, as most of it is never touched */
};

static inline struct slots *pool_slots(const struct quay_pool *pool)
{
	return &pool->layer->slots;
}

/* A group's hint names its pool too, since a group may outlive that. */
static inline uint64_t group_hint(const struct quay_pool *pool, uint32_t index)
{
	return pool->sched.submitters.serial << 32 | index;
}

/* 0 if the hint is not about this pool. */
static inline uint32_t hinted_index(const struct quay_pool *pool, uint64_t hint)
{
	return group_hint(pool, (uint32_t)hint) == hint ? (uint32_t)hint : 0;
}
