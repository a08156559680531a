/* A pool's configuration, as the scheduler reads it. */
#pragma once

#include "os/atomic.h"
#include "os/cpus.h"

#include <quay/config.h>

/* Fixed when the pool is created. The live fields of `config` are stale: see struct limits. */
struct settings {
	struct quay_config config; /* with `name` and `nice` resolved, and strings of its own */
	struct cpus cpus, creator_cpus;
	int reserve;               /* reserved_threads, resolved */
	unsigned long timer_slack; /* the creating thread's */
};

/* Whether all the pool's room is allocated up front, and stays. */
static inline bool config_is_preallocated(const struct quay_config *config)
{
	return config->max_queued <= config->queue_capacity;
}

/* Live. A reader may see some of a change before the rest; max_threads is in the headcount. */
struct limits {
	_Atomic int min_threads;
	_Atomic int leased_threads; /* promised to leases, whether or not they have arrived */
	_Atomic int low_threads_threshold, spawn_threshold, max_evict_count;
	_Atomic uint64_t idle_timeout;
};
