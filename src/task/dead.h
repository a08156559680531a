/*
 * Counting the dead entries in the run queue, so that the manager sweeps it before they outnumber the rest.
 *
 * The count is rough. Each thread keeps its own share until that is worth a write to the pool's.
 */
#pragma once

#include "task/layer.h"

#include <stdlib.h>

#ifndef DEAD_PER_REPORT
#define DEAD_PER_REPORT 256
#endif

/* A sweep reads the whole queue, so it waits for this many, and for as many as there are live jobs. */
static inline int64_t dead_worth_a_sweep(const struct quay_pool *pool)
{
	return config_is_preallocated(&pool->settings.config) ? FEW_DEAD_ENTRIES : 8 * FEW_DEAD_ENTRIES;
}

/* Whether the queue has no place for another entry that may die. Only a frozen manager lets it come to this.
 */
static inline bool dead_fill_the_queue(const struct quay_pool *pool)
{
	return atom_load(&pool->layer->dead, relaxed) >
	       (int64_t)max_dead_entries(pool->settings.config.max_queued);
}

/* Dropped tasks take no room, but one whose `done` needs a worker keeps its owner's memory. So those have a
 * limit too. */
static inline bool dones_are_too_many(const struct quay_pool *pool)
{
	return occupancy_exempt(&pool->sched.admission.occupancy) >=
	       max_dead_entries(pool->settings.config.max_queued);
}

/* The same for a submit, which reads those counts only after a drop has found them high. */
static inline bool dones_pile_up(const struct quay_pool *pool)
{
	if (likely(!atom_load(&pool->layer->dones_may_pile_up, relaxed)))
		return false;
	if (dones_are_too_many(pool))
		return true;
	atom_store(&pool->layer->dones_may_pile_up, false, relaxed);
	return false;
}

void dead_report(struct quay_pool *pool, int64_t change);

/* Entries have died, or (below 0) been skipped or filled again. `self` may be NULL. */
static inline void dead_note(struct quay_pool *pool, struct submitter *self, int change)
{
	if (likely(self)) {
		int *share = &desk_of(self)->dead_entries;

		if (likely(abs(*share += change) < DEAD_PER_REPORT))
			return;
		change = *share;
		*share = 0;
	}
	dead_report(pool, change);
}
