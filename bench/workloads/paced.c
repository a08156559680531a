/* Open loops: jobs go out on a schedule, and a job's wait counts from when it was due, so an executor that
 * holds the submitter up pays for it. Some of the jobs may be sleepers, which are not timed. */
#include "workloads.h"

#include <sched.h>

struct schedule {
	struct peer *pool;
	uint64_t warm; /* the jobs before this one are not timed */
	uint64_t count;
	uint64_t *due; /* from `start` */
	uint64_t sleepers;
	uint64_t out_of;
	uint64_t strands;
	uint64_t start;
	uint64_t finished; /* the last reading of the tally */
	uint64_t *started_at;
	uint64_t *submit_times;
};

static struct {
	uint64_t work;
	uint64_t sleep;
} job_times CACHE_ALIGNED;

WEAK void peer_make_strands(struct peer *pool, size_t count)
{
	(void)pool;
	(void)count;
}

WEAK void peer_submit_on_strand(struct peer *pool, size_t strand, peer_fn fn, void *arg)
{
	(void)strand;
	peer_submit(pool, fn, arg);
}

static void timed_job(void *started_at)
{
	*(uint64_t *)started_at = now();
	if (job_times.work)
		work_for(job_times.work);
	tally_job(NULL);
}

static void sleeper_job(void *unused)
{
	sleep_for(job_times.sleep);
	tally_job(unused);
}

static bool is_sleeper(const struct schedule *schedule, uint64_t job)
{
	return schedule->sleepers && job * schedule->sleepers % schedule->out_of < schedule->sleepers;
}

static void send_jobs(struct schedule *schedule, uint64_t first, uint64_t end)
{
	for (uint64_t job = first; job < end; job++) {
		peer_fn fn = is_sleeper(schedule, job) ? sleeper_job : timed_job;
		void *arg = &schedule->started_at[job];
		uint64_t began;

		while (job >= schedule->finished + MAX_IN_FLIGHT) {
			sched_yield();
			schedule->finished = tally_total();
		}
		while ((began = now()) < schedule->start + schedule->due[job])
			continue;
		if (schedule->strands)
			peer_submit_on_strand(schedule->pool, job % schedule->strands, fn, arg);
		else
			peer_submit(schedule->pool, fn, arg);
		schedule->submit_times[job] = now() - began;
	}
}

static void report_waits(const struct schedule *schedule)
{
	uint64_t *waits = allocate(schedule->count, sizeof(*waits));
	size_t count = 0;

	for (uint64_t job = schedule->warm; job < schedule->count; job++) {
		if (!is_sleeper(schedule, job))
			waits[count++] = schedule->started_at[job] - schedule->start - schedule->due[job];
	}
	report_percentiles(waits, count);
}

/* The caller fills in when each job is due. */
static struct schedule empty_schedule(uint64_t per_second)
{
	uint64_t warm = warm_up_time() * per_second / SECOND;
	uint64_t count = warm + measured_time() * per_second / SECOND + 2;

	return (struct schedule){
		.warm = warm,
		.count = count,
		.due = allocate(count, sizeof(uint64_t)),
		.started_at = allocate(count, sizeof(uint64_t)),
		.submit_times = allocate(count, sizeof(uint64_t)),
	};
}

static void run_schedule(struct schedule *schedule)
{
	uint64_t warm = schedule->warm;

	schedule->pool = start_pool();
	if (schedule->strands)
		peer_make_strands(schedule->pool, schedule->strands);
	schedule->start = now();
	send_jobs(schedule, 0, warm);

	uint64_t began = now();
	uint64_t cpu_before = others_cpu_time();

	send_jobs(schedule, warm, schedule->count);
	report("cpu", ((double)others_cpu_time() - (double)cpu_before) / (double)(now() - began));
	tally_check(schedule->count);
	report_peaks();
	report_waits(schedule);
	report("submit", percentile(schedule->submit_times + warm, schedule->count - warm, 50));
}

/* Empty jobs, evenly spaced. */
WORKLOAD(paced)
{
	uint64_t per_second = positive_option("per_second", 10000);
	struct schedule schedule = empty_schedule(per_second);

	for (uint64_t job = 0; job < schedule.count; job++)
		schedule.due[job] = job * SECOND / per_second;
	schedule.sleepers = option("sleepers_percent", 0);
	schedule.out_of = 100;
	job_times.sleep = 20 * MILLISECOND;
	run_schedule(&schedule);
}

/* Short handlers, in bursts that come at Poisson times. */
WORKLOAD(feed)
{
	uint64_t per_second = positive_option("per_second", 100000);
	uint64_t burst = positive_option("burst", 1);
	struct schedule schedule = empty_schedule(per_second);
	double due = 0;

	for (uint64_t job = 0; job < schedule.count; job++) {
		if (job % burst == 0)
			due += poisson_gap((double)(burst * SECOND) / (double)per_second);
		schedule.due[job] = (uint64_t)due;
	}
	schedule.out_of = option("sleeper_every", 0);
	schedule.sleepers = schedule.out_of != 0;
	schedule.strands = option("strands", 0);
	job_times.work = option("job_time", 200);
	job_times.sleep = option("sleep", MILLISECOND);
	run_schedule(&schedule);
}
