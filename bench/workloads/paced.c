/* An open loop: jobs go out on a fixed schedule, and a job's wait counts from when it was due, so an
 * executor that holds the submitter up pays for it. Some of the jobs may be sleepers, which are not timed. */
#include "workloads.h"

#include <sched.h>

#define SLEEPER_TIME (20 * MILLISECOND)

struct schedule {
	struct peer *pool;
	uint64_t interval;
	uint64_t sleepers_percent;
	uint64_t first_due;
	uint64_t finished; /* the last reading of the tally */
	uint64_t *started_at;
	uint64_t *submit_times;
};

static void timed_job(void *started_at)
{
	*(uint64_t *)started_at = now();
	tally_job(NULL);
}

static void sleeper_job(void *unused)
{
	sleep_for(SLEEPER_TIME);
	tally_job(unused);
}

static bool is_sleeper(const struct schedule *schedule, uint64_t job)
{
	return job * schedule->sleepers_percent % 100 < schedule->sleepers_percent;
}

static uint64_t due_at(const struct schedule *schedule, uint64_t job)
{
	return schedule->first_due + job * schedule->interval;
}

static void send_jobs(struct schedule *schedule, uint64_t first, uint64_t end)
{
	for (uint64_t job = first; job < end; job++) {
		peer_fn fn = is_sleeper(schedule, job) ? sleeper_job : timed_job;
		uint64_t began;

		while (job >= schedule->finished + MAX_IN_FLIGHT) {
			sched_yield();
			schedule->finished = tally_total();
		}
		while ((began = now()) < due_at(schedule, job))
			continue;
		peer_submit(schedule->pool, fn, &schedule->started_at[job]);
		schedule->submit_times[job] = now() - began;
	}
}

static void report_waits(const struct schedule *schedule, uint64_t first, uint64_t end)
{
	uint64_t *waits = allocate(end - first, sizeof(*waits));
	size_t count = 0;

	for (uint64_t job = first; job < end; job++) {
		if (!is_sleeper(schedule, job))
			waits[count++] = schedule->started_at[job] - due_at(schedule, job);
	}
	report("p50", percentile(waits, count, 50));
	report("p99", percentile(waits, count, 99));
}

WORKLOAD(paced)
{
	uint64_t interval = SECOND / option("per_second", 10000);
	uint64_t warm = warm_up_time() / interval;
	uint64_t end = warm + measured_time() / interval + 2;
	struct schedule schedule = {
		.pool = start_pool(),
		.interval = interval,
		.sleepers_percent = option("sleepers_percent", 0),
		.started_at = allocate(end, sizeof(uint64_t)),
		.submit_times = allocate(end, sizeof(uint64_t)),
	};

	schedule.first_due = now();
	send_jobs(&schedule, 0, warm);

	uint64_t began = now();
	uint64_t cpu_before = others_cpu_time();

	send_jobs(&schedule, warm, end);
	report("cpu", ((double)others_cpu_time() - (double)cpu_before) / (double)(now() - began));
	tally_check(end);
	report_waits(&schedule, warm, end);
	report("submit", percentile(schedule.submit_times + warm, end - warm, 50));
}
