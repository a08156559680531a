/* The manager gives back the memory of a backlog that has gone. */
#include "queue/sweep.h"
#include "sched/internal.h"
#include "sched/manager.h"

/* With every worker at rest and the queue paused, the ring's tail cannot come round during the trim. */
static void trim_ring(struct sched *sched)
{
	uint32_t tail = ring_tail(sched->queue.ring);

	if (!occupancy_is_zero(&sched->admission.occupancy))
		return;
	sched_pause(sched);

	struct crew_counts workers = crew_count(sched);
	if (workers.ready == workers.present && ring_tail(sched->queue.ring) == tail &&
	    !run_queue_length(&sched->queue))
		run_queue_trim_ring(&sched->queue, tail,
		                    (uint32_t)max_entries(sched->settings->config.max_queued));
	sched_resume(sched);
}

/* Where order is exact, no worker may be between its look at the pause and its take. */
static bool workers_heed_pause(const struct sched *sched)
{
	for (int id = 0; sched->queue.ordered && id < worker_count(sched); id++)
		if (!worker_is_in_job(worker_at(sched, id)) &&
		    mailbox_state(worker_at(sched, id)->mailbox) == MAIL_BUSY)
			return false;
	return true;
}

bool sched_sweep(struct sched *sched, bool (*drop)(struct quay_job entry))
{
	sched_pause(sched);
	atom_store(&sched->queue.is_sweeping, true, seq_cst);

	bool sweeps = !sched_is_aborting(sched) && workers_heed_pause(sched);
	if (sweeps)
		run_queue_sweep(&sched->queue, drop);
	atom_store(&sched->queue.is_sweeping, false, seq_cst);
	sched_resume(sched);
	return sweeps;
}

static bool has_memory_to_trim(const struct sched *sched)
{
	const struct quay_config *config = &sched->settings->config;

	/* A pool with all its room allocated up front wants no page faults later. */
	return !config_is_preallocated(config) &&
	       (store_wants_trim(&sched->queue.store) || run_queue_wants_ring_trim(&sched->queue));
}

uint64_t trim_memory(struct sched *sched, uint64_t *due, uint64_t now)
{
	if (*due && now >= *due) {
		*due = 0;
		if (occupancy_jobs(&sched->admission.occupancy) <=
		    sched->settings->config.queue_capacity + sched_headcount(sched).threads)
			store_trim(&sched->queue.store);
		if (run_queue_wants_ring_trim(&sched->queue))
			trim_ring(sched);
	}
	if (!*due && has_memory_to_trim(sched))
		*due = now + TRIM_DELAY;
	return *due ? *due : QUAY_FOREVER;
}
