/*
 * Gauges, from one pass over the workers. A pass is not an instant, so each figure is read once and the
 * rest are derived from those: the identities hold by construction.
 */
#include "observe/stats.h"

#include "pool/desk.h"

struct head_counts {
	int present, ready, in_unleased_job;
};

static bool is_present(enum mail state)
{
	return state != MAIL_ABSENT && state != MAIL_RETIRE;
}

static struct head_counts count_heads(struct roster_view view)
{
	struct head_counts counts = { 0 };

	for (int id = 0; id < view.count; id++) {
		const struct worker *worker = view.workers[id];
		enum mail state = idle_state(&worker->idler);

		counts.present += is_present(state);
		counts.ready += mail_is_ready(state);
		/* Between two jobs too: the last may have ended without being counted yet. */
		counts.in_unleased_job += state == MAIL_JOB || (state == MAIL_BUSY && !worker_lease(worker));
	}
	return counts;
}

static void fill_threads(struct quay_stats *stats, const struct quay_pool *pool, struct head_counts counts)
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

static void fill_jobs(struct quay_stats *stats, const struct sched *sched, int running)
{
	struct admission_totals totals = admission_totals(&sched->admission);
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

static void add_replaced_tasks(struct quay_stats *stats, const struct submitters *submitters)
{
	const struct submitter *submitter = atom_load(&submitters->all, acquire);

	for (; submitter; submitter = submitter->next_in_pool) {
		uint64_t completed = atom_load(&desk_of(submitter)->replaced_completed, relaxed);
		uint64_t cancelled = atom_load(&desk_of(submitter)->replaced_cancelled, relaxed);

		stats->submitted += completed + cancelled;
		stats->completed += completed;
		stats->cancelled += cancelled;
	}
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

struct quay_stats stats_take(const struct quay_pool *pool)
{
	struct head_counts counts = count_heads(roster_view(&pool->sched.roster));
	struct quay_stats stats = { 0 };

	fill_threads(&stats, pool, counts);
	fill_jobs(&stats, &pool->sched, counts.in_unleased_job);
	add_replaced_tasks(&stats, &pool->sched.submitters);
	/* A reader's sample counts towards the peaks. */
	fill_history(&stats, (struct history *)&pool->sched.history);
	return stats;
}

static const char *state_name(const struct worker *worker, enum mail state, bool in_job)
{
	if (worker_lease(worker))
		return "leased";
	if (in_job)
		return "running";
	return state == MAIL_PARKED ? "parked" : "searching";
}

bool stats_describe_worker(const struct worker *worker, struct quay_thread_info *info)
{
	enum mail state = idle_state(&worker->idler);
	if (!is_present(state))
		return false;

	uint64_t completed_before = atom_load(&worker->completed_before, acquire);
	*info = (struct quay_thread_info){
		.id = worker->id,
		.tid = atom_load(&worker->tid, relaxed),
		.completed = atom_load(&worker->tally->completed, relaxed) - completed_before,
	};
	info->state = state_name(worker, state, job_number_is_running(worker_read_job(worker, &info->job)));
	worker_format_name(worker, info->name);
	return true;
}

int quay_pool_stats_sized(const struct quay_pool *pool, struct quay_stats *stats, size_t size)
{
	int error = stats ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	rcu_read_begin();
	struct quay_stats snapshot = stats_take(pool);
	rcu_read_end();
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
	rcu_read_begin();
	struct roster_view view = roster_view(&pool->sched.roster);
	for (int id = 0; id < view.count; id++) {
		struct quay_thread_info info;

		if (stats_describe_worker(view.workers[id], &info) && found++ < count)
			copy_sized((char *)threads + (found - 1) * size, size, &info, sizeof(info));
	}
	rcu_read_end();
	return (int)found;
}
