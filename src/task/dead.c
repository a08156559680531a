#include "task/dead.h"

/* A thread that kills entries faster than they are swept pauses for the sweep, but never for longer. */
#define SWEEP_PATIENCE QUAY_MS(10)

static bool sweep_is_overdue(const struct quay_pool *pool)
{
	int64_t most_live = atom_load(&pool->sched.admission.occupancy.bound, relaxed);

	return atom_load(&pool->layer->dead, seq_cst) > most_live + 2 * dead_worth_a_sweep(pool);
}

/* A submit never sleeps, and an aborting pool is not swept. */
static bool may_pause(const struct quay_pool *pool)
{
	const struct submitter *self = submitter_at_hand(&pool->sched.submitters);

	return !(self && atom_load(&self->in_call, relaxed)) && !is_manager(&pool->sched) &&
	       !sched_is_aborting(&pool->sched);
}

void dead_report(struct quay_pool *pool, int64_t change)
{
	struct layer *layer = pool->layer;
	int64_t before = atom_load(&layer->dead, relaxed), dead;

	do
		dead = MAX(before + change, 0);
	while (!atom_cas(&layer->dead, &before, dead, seq_cst, relaxed));

	/* Now and then, since a long backlog may not be worth a sweep yet. */
	if (dead / dead_worth_a_sweep(pool) > before / dead_worth_a_sweep(pool))
		sched_ring_manager(&pool->sched);
	if (dead / DEAD_PER_REPORT > before / DEAD_PER_REPORT && sweep_is_overdue(pool) && may_pause(pool)) {
		uint32_t key = event_arm(&layer->swept);

		sched_ring_manager(&pool->sched);
		if (sweep_is_overdue(pool))
			event_wait(&layer->swept, key, deadline_after(SWEEP_PATIENCE));
	}
}
