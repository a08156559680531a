#include "task/layer.h"

#include "os/memory.h"
#include "pool/layer.h"
#include "task/cell.h"
#include "task/strand.h"

static int create(struct quay_pool *pool)
{
	/* Mapped, since most of it is a wheel that a pool without timers never touches. */
	struct layer *layer = pool->layer = memory_map(sizeof(*layer));
	if (!layer)
		return -ENOMEM;

	timers_init(&layer->timers, idle_spinners_allowed(&pool->sched.idle));
	return slips_init(&layer->cells, sizeof(struct cell), &pool->settings.config, &pool->sched.bell);
}

static void destroy(struct quay_pool *pool)
{
	if (pool->layer)
		slips_destroy(&pool->layer->cells);
	memory_unmap(pool->layer, sizeof(*pool->layer));
}

static int attach(struct quay_pool *pool)
{
	return slips_reserve_for_submitter(&pool->layer->cells);
}

static uint64_t chore(struct quay_pool *pool, uint64_t now, bool stopping)
{
	int error;

	/* The manager submits timers, and a fixed pool must not allocate when the first is due. */
	if (pool->layer->cells.is_fixed)
		pool_submitter(pool, &error);

	uint64_t next = timers_tend(pool, now, stopping);
	uint64_t next_trim = stopping ? QUAY_FOREVER : slips_trim(&pool->layer->cells, now);

	return MIN(next, next_trim);
}

static bool drop(struct quay_pool *pool, struct quay_job job)
{
	if (job.fn == cell_job)
		cell_serve(job.arg, pool, NULL);
	else if (job.fn == strand_job)
		strand_serve(job.arg, NULL);
	else
		return false;
	return true;
}

const struct layer_hooks task_layer = { create, destroy, attach, chore, drop };
