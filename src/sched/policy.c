#include "sched/policy.h"

#include "os/compiler.h"

/* Threads for jobs come in small waves, which keep a standby at hand while the pool grows. */
#define MIN_WAVE 2
#define THREADS_PER_WAVE_MEMBER 8

/* The count that shrinking stops at, and that growth reaches unasked. */
static int floor_of(const struct census *census)
{
	int busy = MAX(census->threads - census->ready - census->starting, census->reserve_ran_short);
	int with_reserve = census->reserve ? busy + census->reserve : 0;

	return MIN(MAX(census->min_threads, with_reserve), census->max_threads);
}

/* Jobs and leased places beyond one for each thread, counting the threads that are on their way. */
static int unstaffed(const struct census *census)
{
	uint64_t demand = census->unfinished_jobs + (uint64_t)census->leased;

	return (int)MIN(demand, (uint64_t)INT32_MAX) - census->threads;
}

static int wanted_for_jobs(const struct census *census)
{
	int waiting = unstaffed(census);

	if (!census->jobs_unserved)
		return 0;
	/* What is queued may be the entries of tasks that have been taken back, which only a worker skips. */
	if (waiting <= 0)
		return census->jobs_stand_still && !census->starting;
	if (waiting > census->spawn_threshold)
		return waiting - census->spawn_threshold;
	return census->jobs_stand_still || census->threads <= census->leased;
}

static int wanted_for_leases(const struct census *census)
{
	return MIN(census->vacancies - census->ready - census->starting, unstaffed(census));
}

struct plan policy_plan(const struct census *census)
{
	int room = census->max_threads - census->threads;
	int above_floor = census->threads - floor_of(census);
	int wave = MAX(MIN_WAVE, census->threads / THREADS_PER_WAVE_MEMBER) - census->starting;
	int wanted = MAX(MIN(wanted_for_jobs(census), wave), MAX(wanted_for_leases(census), -above_floor));
	struct plan plan = { .spawn = MAX(0, MIN(wanted, room)) };

	/* Even jobs that seem staffed: more may join their listing, and that rings no bell. */
	plan.look_again = plan.spawn < room &&
	                  (census->jobs_unserved || (census->vacancies && unstaffed(census) > plan.spawn));
	/* Workers above the maximum leave by themselves. */
	if (plan.spawn == 0 && room >= 0)
		plan.retire = MAX(0, MIN(MIN(census->expired, above_floor), census->may_retire));
	return plan;
}
