/*
 * Gauges, from one pass over the workers. A pass is not an instant, so each figure is read once and the
 * rest are derived from those: the identities hold by construction.
 */
#include "pool/pool.h"

static void fill_threads(struct quay_stats *stats, const struct quay_pool *pool, struct crew_counts counts)
{
	const struct sched *sched = &pool->sched;
	struct headcount headcount = sched_headcount(sched);
	int min_threads = atom_load(&sched->limits.min_threads, relaxed);
	int members = atom_load(&pool->leases.members, relaxed);
	int reserve = atom_load(&sched->notices.reserve_in_force, relaxed);

	stats->max_threads = headcount.max;
	stats->min_threads = MIN(min_threads, stats->max_threads);
	/* A slow pass can meet both a worker and the one that replaced it. */
	stats->threads = MIN(counts.present, headcount.threads);
	stats->leased_threads = MIN(members, MIN(stats->threads, stats->max_threads - 1));
	stats->ready_threads = MIN(counts.ready, stats->threads - stats->leased_threads);
	stats->busy_threads = stats->threads - stats->ready_threads;
	stats->utilized_threads = stats->busy_threads - stats->leased_threads;
	stats->reserved_threads = pool->settings.reserve;
	stats->available_reserved_threads = MIN(reserve, stats->ready_threads);
	stats->idle_threads = stats->ready_threads - stats->available_reserved_threads;
	stats->max_available_threads = stats->max_threads - stats->leased_threads;
	stats->utilization = MIN(1.0, (double)stats->utilized_threads / stats->max_available_threads);
}

/* Each count is read after those that follow from it, so that no difference is below 0. */
static void add_timers(struct quay_stats *stats, struct job_totals *totals, const struct timer_counts *timers)
{
	totals->completed += totals->timers_completed;
	totals->cancelled += atom_load(&timers->cancelled, acquire);

	uint64_t submitted = atom_load(&timers->submitted, acquire);
	uint64_t refused = atom_load(&timers->refused, acquire);
	totals->submitted += submitted;
	stats->pending_timers = atom_load(&timers->offered, acquire) - refused - submitted;
}

static void fill_jobs(struct quay_stats *stats, const struct quay_pool *pool, int running)
{
	const struct sched *sched = &pool->sched;
	struct job_totals totals = occupancy_totals(&sched->admission.occupancy);

	add_timers(stats, &totals, &pool->timer_counts);

	uint64_t unfinished = totals.submitted - totals.completed - totals.cancelled;
	int64_t spare_threads = stats->max_threads - stats->threads + stats->ready_threads;

	stats->submitted = totals.submitted;
	stats->completed = totals.completed;
	stats->cancelled = totals.cancelled;
	stats->rejected = totals.rejected;
	stats->queued = unfinished - MIN((uint64_t)running, unfinished);
	stats->low_on_threads = spare_threads - (int64_t)stats->queued <=
	                        atom_load(&sched->limits.low_threads_threshold, relaxed);
}

static void fill_history(struct quay_stats *stats, struct history *history)
{
	atom_raise(&history->peak_queued, stats->queued);
	atom_raise(&history->peak_threads, (uint64_t)stats->threads);
	stats->peak_queued = atom_load(&history->peak_queued, relaxed);
	stats->peak_threads = (int)atom_load(&history->peak_threads, relaxed);
	stats->threads_retired = atom_load(&history->threads_retired, acquire);
	stats->threads_started = atom_load(&history->threads_started, relaxed);
	stats->spawn_failures = atom_load(&history->spawn_failures, relaxed);
}

static struct quay_stats stats_take(const struct quay_pool *pool)
{
	struct crew_counts counts = crew_count(&pool->sched);
	struct quay_stats stats = { 0 };

	fill_threads(&stats, pool, counts);
	fill_jobs(&stats, pool, crew_jobs_running(counts));
	/* A reader's sample counts towards the peaks. */
	fill_history(&stats, (struct history *)&pool->sched.history);
	return stats;
}

int quay_pool_stats_sized(const struct quay_pool *pool, struct quay_stats *stats, size_t size)
{
	int error = stats ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	struct quay_stats snapshot = stats_take(pool);
	copy_sized(stats, size, &snapshot, sizeof(snapshot));
	return 0;
}

int quay_pool_threads_sized(const struct quay_pool *pool, struct quay_thread_info *threads, size_t count,
                            size_t size)
{
	int error = threads || count == 0 ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	size_t found = 0;
	const struct worker *worker;
	for (int id = 0; (worker = crew_worker(&pool->sched, id)); id++) {
		struct quay_thread_info info;

		if (worker_describe(worker, &info) && found++ < count)
			copy_sized((char *)threads + (found - 1) * size, size, &info, sizeof(info));
	}
	return (int)found;
}
