/* A pool as text for people. */
#include "observe/text.h"
#include "pool/pool.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <string.h>

static void dump_gauges(struct text *text, const struct quay_pool *pool)
{
	static const char *const states[] = { "STOPPED", "STARTING", "STARTED", "STOPPING", "FAILED" };
	struct quay_stats stats;

	quay_pool_stats(pool, &stats);
	text_add(text, "pool ");
	text_add_quoted(text, pool->settings.config.name);
	text_add(text, " %s, %d <= %d <= %d threads%s\n", states[lifecycle_state(&pool->lifecycle)],
	         stats.min_threads, stats.threads, stats.max_threads,
	         stats.low_on_threads ? ", low on threads" : "");
	text_add(text,
	         "  threads: idle=%d reserved=%d/%d leased=%d utilized=%d/%d utilization=%.0f%% peak=%d\n",
	         stats.idle_threads, stats.available_reserved_threads, stats.reserved_threads,
	         stats.leased_threads, stats.utilized_threads, stats.max_available_threads,
	         100 * stats.utilization, stats.peak_threads);
	text_add(text, "  turnover: started=%" PRIu64 " retired=%" PRIu64 " spawn_failures=%" PRIu64 "\n",
	         stats.threads_started, stats.threads_retired, stats.spawn_failures);
	text_add(text,
	         "  jobs: queued=%" PRIu64 " peak=%" PRIu64 " submitted=%" PRIu64 " completed=%" PRIu64
	         " cancelled=%" PRIu64 " rejected=%" PRIu64 " timers=%" PRIu64 "\n",
	         stats.queued, stats.peak_queued, stats.submitted, stats.completed, stats.cancelled,
	         stats.rejected, stats.pending_timers);
}

static void dump_lease(struct text *text, const struct quay_lease *lease)
{
	text_add(text, "  lease ");
	text_add_quoted(text, lease->owner);
	text_add(text, ": threads=%d/%d running=%d%s\n", atom_load(&lease->members, relaxed), lease->threads,
	         atom_load(&lease->jobs, relaxed), atom_load(&lease->closing, relaxed) ? " closing" : "");
}

/* Without a symbol, the file and offset are what addr2line needs. */
static void dump_job(struct text *text, struct quay_job job)
{
	void *code;
	Dl_info place;

	memcpy(&code, &job.fn, sizeof(code));
	if (!dladdr(code, &place)) {
		text_add(text, " %p", code);
	} else if (place.dli_sname && place.dli_saddr == code) {
		text_add(text, " %s", place.dli_sname);
	} else {
		text_add(text, " ");
		text_add_quoted(text, basename(place.dli_fname));
		text_add(text, "+%#tx", (char *)code - (char *)place.dli_fbase);
	}
	text_add(text, "(%p)", job.arg);
}

static void dump_thread(struct text *text, const struct quay_thread_info *thread)
{
	text_add(text, "  thread ");
	text_add_quoted(text, thread->name);
	text_add(text, ": tid=%d completed=%" PRIu64 " %s", thread->tid, thread->completed, thread->state);
	if (thread->job.fn)
		dump_job(text, thread->job);
	text_add(text, "\n");
}

int quay_pool_dump(const struct quay_pool *pool, char *text, size_t size)
{
	KEEP_ERRNO;
	int error = text || size == 0 ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	struct text dump = text_begin(text, size);
	dump_gauges(&dump, pool);
	rcu_read_begin();
	for_each_lease (lease, &pool->leases)
		dump_lease(&dump, lease);
	rcu_read_end();

	const struct worker *worker;
	for (int id = 0; (worker = crew_worker(&pool->sched, id)); id++) {
		struct quay_thread_info thread;

		if (worker_describe(worker, &thread))
			dump_thread(&dump, &thread);
	}
	return text_end(&dump);
}
