/* What the pool asks of the task layer, and the manager's chores for it. */
#include "pool/layer.h"

#include "os/memory.h"
#include "pool/submit.h"
#include "task/dead.h"
#include "task/pools.h"
#include "task/run.h"
#include "task/strand.h"

#define SWEEP_RETRY_TIME QUAY_US(100)

static int create(struct quay_pool *pool)
{
	const struct quay_config *config = &pool->settings.config;
	size_t tasks = MIN(config->queue_capacity, config->max_queued) + (size_t)config->max_threads;

	/* Mapped, since most of it is a wheel that a pool without timers never touches. */
	struct layer *layer = pool->layer = memory_map(sizeof(*layer));
	if (!layer)
		return -ENOMEM;
	pool->sched.serve_urgent = urgent_job;
	timers_init(&layer->timers, idle_spinners_allowed(&pool->sched.idle));

	int error = slots_init(&layer->slots, tasks, &pool->sched.bell);
	/* The workers, the manager, and the slots of dead entries. */
	if (error ||
	    (error = slots_reserve_for_submitters(
	             &layer->slots, (uint32_t)MAX(config->min_threads, 0) + 1 +
	                                    (config_is_preallocated(config)
	                                             ? (uint32_t)howmany(spare_entries(tasks), PAGE_SLOTS - 1)
	                                             : 0))))
		return error;
	return pools_add(pool);
}

static int attach(struct quay_pool *pool)
{
	return slots_reserve_for_submitters(pool_slots(pool), 1);
}

static bool drop_if_dead(struct quay_job entry)
{
	return entry.fn == slot_job ? slot_free_if_empty(entry.arg)
	                            : entry.fn == strand_job && strand_drop_entry(entry.arg);
}

/* Strands that have been destroyed are freed with their last entry. */
static void free_strands(struct quay_pool *pool)
{
	struct taker taker = { 0 };

	for (struct quay_job entry; run_queue_take(&pool->sched.queue, &taker, &entry);)
		drop_if_dead(entry);
	for (struct urgent_item *item; (item = sched_take_urgent(&pool->sched, (struct urgent_filter){ 0 }));)
		if (item->kind == URGENT_STRAND && strand_enter(strand_of_item(item), STRAND_URGENT))
			strand_leave(strand_of_item(item), false);
}

static void destroy(struct quay_pool *pool)
{
	if (!pool->layer)
		return;
	pools_remove(pool);
	free_strands(pool);
	slots_destroy(pool_slots(pool));
	memory_unmap(pool->layer, sizeof(*pool->layer));
}

static void shed(void *pool, struct sighting seen)
{
	task_drop_from_slot(pool, seen, SLOT_SHED);
}

static uint64_t shed_late_tasks(struct quay_pool *pool, uint64_t now)
{
	struct layer *layer = pool->layer;
	uint64_t first = atom_load(&layer->slots.next_deadline, seq_cst);

	if (now >= MAX(first, layer->next_shed)) {
		layer->next_shed = now + SHED_INTERVAL;
		first = slots_find_late(&layer->slots, now, shed, pool);
	}
	return MAX(first, layer->next_shed);
}

static uint64_t sweep(struct quay_pool *pool, uint64_t now)
{
	struct layer *layer = pool->layer;
	int64_t dead = atom_load(&layer->dead, seq_cst);

	if (likely(dead < dead_worth_a_sweep(pool)) ||
	    (uint64_t)dead < occupancy_jobs(&pool->sched.admission.occupancy))
		return QUAY_FOREVER;
	if (!sched_sweep(&pool->sched, drop_if_dead))
		return sched_is_aborting(&pool->sched) ? QUAY_FOREVER : now + SWEEP_RETRY_TIME;
	dead_report(pool, -dead);
	event_signal(&layer->swept);
	return now;
}

static uint64_t trim(struct quay_pool *pool, uint64_t now)
{
	struct layer *layer = pool->layer;
	const struct quay_config *config = &pool->settings.config;

	if (layer->next_trim && now >= layer->next_trim) {
		layer->next_trim = 0;
		if (occupancy_jobs(&pool->sched.admission.occupancy) <=
		    config->queue_capacity + sched_headcount(&pool->sched).threads)
			slots_trim(&layer->slots);
	}
	if (!layer->next_trim && !config_is_preallocated(config) &&
	    atom_load(&layer->slots.wants_trim, seq_cst))
		layer->next_trim = now + TRIM_DELAY;
	return layer->next_trim ? layer->next_trim : QUAY_FOREVER;
}

static bool chore(struct quay_pool *pool, uint64_t now, bool stopping, uint64_t *deadline)
{
	int error;

	/* The manager puts timers on strands, and a fixed pool must not allocate when the first is due. */
	if (config_is_preallocated(&pool->settings.config))
		pool_submitter(pool, &error);

	uint64_t next_timer = tend_timers(pool, now, stopping);

	bring_forward(deadline, next_timer);
	bring_forward(deadline, shed_late_tasks(pool, now));
	bring_forward(deadline, sweep(pool, now));
	bring_forward(deadline, trim(pool, now));
	return next_timer != QUAY_FOREVER;
}

const struct layer_hooks task_layer = { create, destroy, attach, chore, drop_job };
