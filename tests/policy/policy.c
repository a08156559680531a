/* The manager's policy, which is a pure function and so needs no threads or clock. */
#include "sched/policy.h"
#include "check.h"

SUITE(policy);

/* Four threads of at most ten, all in jobs, and so many more jobs waiting. */
static struct census busy_with(uint64_t waiting)
{
	return (struct census){
		.threads = 4,
		.max_threads = 10,
		.unfinished_jobs = 4 + waiting,
		.jobs_unserved = waiting > 0,
	};
}

static int spawned(struct census census)
{
	return policy_plan(&census).spawn;
}

static int retired(struct census census)
{
	return policy_plan(&census).retire;
}

Test(policy, a_waiting_job_gets_one_thread_and_one_on_its_way_counts)
{
	struct census census = busy_with(1);

	assert_eq(spawned(census), 1);
	census.threads++;
	census.starting++;
	assert_eq(spawned(census), 0);
}

Test(policy, jobs_that_seem_staffed_are_looked_at_again)
{
	struct census census = busy_with(0);

	assert_eq(policy_plan(&census).look_again, false);
	census.jobs_unserved = true;
	assert_eq(spawned(census), 0);
	assert_eq(policy_plan(&census).look_again, true);
}

Test(policy, the_spawn_threshold_holds_growth_back_until_jobs_stand_still)
{
	struct census census = busy_with(5);

	census.spawn_threshold = 5;
	assert_eq(spawned(census), 0);
	census.jobs_stand_still = true;
	assert_eq(spawned(census), 1);

	census = busy_with(6);
	census.spawn_threshold = 5;
	assert_eq(spawned(census), 1);
}

Test(policy, growth_waits_for_threads_that_need_a_cpu_and_stops_at_the_maximum)
{
	struct census census = busy_with(1000);

	assert_eq(spawned(census), 2);
	census.starting = 2;
	assert_eq(spawned(census), 0);

	census = busy_with(1000);
	census.max_threads = census.threads;
	assert_eq(spawned(census), 0);
	assert_eq(policy_plan(&census).look_again, false);
}

Test(policy, the_reserve_is_headroom_above_the_busy_threads)
{
	struct census census = busy_with(0);

	census.reserve = 3;
	assert_eq(spawned(census), 3);
	census.threads += 5;
	census.ready = census.expired = census.may_retire = 5;
	assert_eq(spawned(census), 0);
	assert_eq(retired(census), 2);
}

Test(policy, shrinking_keeps_the_minimum_and_the_pace)
{
	struct census census = { .threads = 10, .max_threads = 10, .min_threads = 3 };

	census.ready = census.expired = census.may_retire = 10;
	assert_eq(retired(census), 7);
	census.may_retire = 1;
	assert_eq(retired(census), 1);
	census.expired = 0;
	assert_eq(retired(census), 0);
}
