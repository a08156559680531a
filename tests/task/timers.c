#include <stdlib.h>
#include <unistd.h>

#include "spy.h"

SUITE(timers);

static struct gate gate;
static struct spy spy, other;

Test(timers, none_fires_early_and_they_fire_in_order)
{
	static struct spy spies[2000];
	static uint64_t earliest[COUNT_OF(spies)], latest[COUNT_OF(spies)];
	struct quay_pool *pool = create(sized(1, 1));
	uint64_t seed = 1, all_scheduled;

	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		uint64_t delay = random_below(&seed, QUAY_MS(30)) >> random_below(&seed, 3) * 6;

		earliest[i] = quay_now() + delay;
		assert_ok(quay_task_schedule(pool, waited(&spies[i]), delay, 0));
		latest[i] = quay_now() + delay;
	}
	/* A timer may be queued a little ahead of its time, and so before an earlier one is scheduled. */
	all_scheduled = quay_now() + QUAY_US(40);
	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		assert_ok(task_status(&spies[i].task));
		assert_le(earliest[i], spies[i].ran_at);
		for (size_t j = i < 50 ? 0 : i - 50; j < i; j++)
			if (all_scheduled < earliest[i] && latest[i] < earliest[j])
				assert_le(spies[i].run_order, spies[j].run_order);
	}
	destroy(pool);
}

Test(timers, an_earlier_one_wakes_a_manager_that_sleeps_for_a_later)
{
	struct quay_pool *pool = create(sized(0, 1));

	assert_ok(quay_task_schedule(pool, waited(&other), AN_HOUR, 0));
	assert_stays(other.runs, 0);
	assert_ok(quay_task_schedule(pool, waited(&spy), QUAY_MS(1), 0));
	assert_ok(task_status(&spy.task));
	destroy(pool);
}

Test(timers, a_huge_delay_or_period_saturates_and_a_drain_ignores_it)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(quay_task_schedule(pool, waited(&spy), QUAY_FOREVER - 1, 0));
	assert_ok(quay_task_schedule(pool, waited(&other), 0, QUAY_FOREVER - 1));
	await_eq(other.runs, 1);
	drain(pool);
	assert_stays(spy.runs + other.runs, 1);
	assert_ok(quay_task_cancel(&other.task));
	assert_eq(task_status(&other.task), -ECANCELED);
	destroy(pool);
	assert_eq(task_status(&spy.task), -ECANCELED);
}

Test(timers, periodic_runs_never_overlap_and_missed_ones_are_skipped)
{
	struct quay_pool *pool = create(sized(2, 2));
	uint64_t period = QUAY_MS(1);

	spy.gate = &gate;
	assert_ok(quay_task_schedule(pool, called_back(&spy), 0, period));
	await_eq(spy.runs, 1);
	assert_stays(spy.runs, 1);

	uint64_t opened_at = quay_now();

	gate_open(&gate);
	await(spy.runs >= 4);

	int result = quay_task_cancel(&spy.task);

	cr_assert(result == 0 || result == -EBUSY);
	assert_eq(done_status(&spy), -ECANCELED);
	assert_le(spy.runs, 2 + (spy.ran_at - opened_at) / period);
	destroy(pool);
	assert_eq(spy.dones, 1);
}

static void cancel_itself(struct quay_task *task)
{
	spy_run(task);
	if (spy.runs == 3)
		spy.status = quay_task_cancel(task);
}

Test(timers, a_series_ends_from_inside_or_at_its_deadline)
{
	struct quay_pool *pool = create(sized(2, 2));

	spy.task.run = cancel_itself;
	other.task.deadline = quay_now() + QUAY_MS(2);
	assert_ok(quay_task_schedule(pool, &spy.task, 0, 1));
	assert_ok(quay_task_schedule(pool, waited(&other), 0, QUAY_US(200)));
	assert_eq(task_status(&spy.task), -ECANCELED);
	assert_eq(spy.status, -EBUSY);
	assert_eq(spy.runs, 3);
	assert_eq(task_status(&other.task), -ETIMEDOUT);
	destroy(pool);
}

static struct quay_pool *full_pool(void)
{
	return held_pool(bounded(1, 0), &gate);
}

Test(timers, a_full_pool_takes_them_and_they_wait_only_for_a_thread)
{
	struct quay_pool *pool = full_pool();

	assert_ok(quay_task_schedule(pool, called_back(&spy), 0, 0));
	assert_ok(quay_task_schedule(pool, called_back(&other), AN_HOUR, 0));
	assert_ok(quay_task_cancel(&other.task));
	assert_stays(spy.dones + other.dones, 0);
	assert_eq(stats(pool).rejected, 0);
	gate_open(&gate);
	assert_ok(done_status(&spy));
	assert_eq(done_status(&other), -ECANCELED);
	destroy(pool);
}

static void end_with_timers_pending(int (*end)(struct quay_pool *pool, uint64_t timeout), int status_if_due)
{
	struct quay_pool *pool = full_pool();

	assert_ok(quay_task_schedule(pool, called_back(&spy), 0, 0));
	assert_ok(quay_task_schedule(pool, called_back(&other), AN_HOUR, 0));
	assert_eq(end(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(spy.dones + other.dones, 2);
	assert_eq(spy.status, status_if_due);
	assert_eq(other.status, -ECANCELED);

	assert_ok(quay_pool_start(pool));
	assert_ok(quay_task_schedule(pool, &other.task, QUAY_US(100), 0));
	await_eq(other.runs, 1);
	destroy(pool);
}

Test(timers, a_stop_runs_those_that_are_due_and_cancels_the_rest)
{
	end_with_timers_pending(quay_pool_stop, 0);
}

Test(timers, an_abort_cancels_all)
{
	end_with_timers_pending(quay_pool_abort, -ECANCELED);
}

static int wait_for_a_timer(void *unused)
{
	struct spy timer = { 0 };
	int error = quay_task_schedule(quay_current_pool(), waited(&timer), QUAY_US(200), 0);

	(void)unused;
	return error ? error : call_task_wait(&timer);
}

Test(timers, jobs_that_fill_the_pool_can_all_wait_for_one)
{
	static struct errand jobs[60];
	struct quay_pool *pool = create(bounded(3, 2));

	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		jobs[i].run = wait_for_a_timer;
		assert_ok(quay_submit_wait(pool, errand_job, &jobs[i], PATIENCE));
	}
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		assert_ok(errand_result(&jobs[i]));
	destroy(pool);
}

Test(timers, they_take_no_room_when_pending_or_due)
{
	static struct spy spies[40];
	struct quay_pool *pool = held_pool(bounded(1, 3), &gate);
	struct quay_strand *strand = new_strand(pool);

	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		spies[i].task.strand = i & 2 ? strand : NULL;
		assert_ok(quay_task_schedule(pool, waited(&spies[i]), i & 1 ? AN_HOUR : 0, 0));
	}
	await_eq(stats(pool).pending_timers, COUNT_OF(spies) / 2);
	assert_eq(free_room(pool), 3);
	gate_open(&gate);
	destroy(pool);
	for (size_t i = 0; i < COUNT_OF(spies); i++)
		assert_eq(task_status(&spies[i].task), i & 1 ? -ECANCELED : 0);
	assert_ok(quay_strand_destroy(strand));
}

Test(timers, the_gauge_counts_those_that_are_not_yet_due)
{
	static struct spy periodic, follower;
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = spy.task.group = new_group();

	assert_eq(stats(pool).pending_timers, 0);
	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, 0));
	assert_ok(quay_task_schedule(pool, waited(&other), AN_HOUR, 0));
	assert_ok(quay_task_submit_after(pool, waited(&follower), group));
	assert_eq(quay_task_schedule(pool, &spy.task, AN_HOUR, 0), -EBUSY);
	assert_eq(stats(pool).pending_timers, 3);
	assert_eq(stats(pool).submitted + stats(pool).queued, 0);

	assert_ok(quay_task_cancel(&other.task));
	assert_eq(stats(pool).pending_timers, 2);
	assert_ok(quay_task_reschedule(&spy.task, 0));
	assert_ok(task_status(&follower.task));
	assert_eq(stats(pool).pending_timers, 0);

	assert_ok(quay_task_schedule(pool, waited(&periodic), 0, AN_HOUR));
	await_eq(periodic.runs, 1);
	drain(pool);
	assert_eq(stats(pool).pending_timers, 1);
	assert_ok(call_stop(pool));
	assert_eq(quay_task_schedule(pool, &other.task, 0, 0), -ESHUTDOWN);
	assert_eq(stats(pool).pending_timers, 0);
	destroy(pool);
	assert_ok(quay_group_destroy(group));
}

Test(timers, a_cancelled_one_counts_as_submitted_and_cancelled_however_it_comes_back)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_strand *strand = new_strand(pool);
	struct quay_port *port = new_port();

	for (int kind = 0; kind < 8; kind++) {
		struct spy timer = { .task = { .strand = kind & 1 ? strand : NULL,
			                       .port = kind & 2 ? port : NULL } };

		assert_ok(quay_task_schedule(pool, kind & 4 ? called_back(&timer) : waited(&timer), AN_HOUR,
		                             0));
		assert_ok(quay_task_cancel(&timer.task));
		assert_eq(!(kind & 4) ? task_status(&timer.task)
		          : kind & 2  ? port_status(&timer)
		                      : done_status(&timer),
		          -ECANCELED);
		drain(pool);
		assert_eq(stats(pool).submitted, kind + 1);
		assert_eq(stats(pool).cancelled, kind + 1);
		assert_eq(stats(pool).completed + stats(pool).queued, 0);
	}
	assert_ok(quay_strand_destroy(strand));
	assert_ok(quay_port_destroy(port));
	destroy(pool);
}

/* The least CPU time that scheduling and cancelling a hundred took. Other load can only raise the rest. */
static uint64_t cheapest_hundred(struct quay_pool *pool, struct quay_task *tasks, size_t count)
{
	uint64_t cheapest = UINT64_MAX, seed = 1;

	for (int run = 0; run < 30; run++) {
		uint64_t start = cpu_time_of(gettid());

		for (int i = 0; i < 100; i++) {
			struct quay_task *task = &tasks[random_below(&seed, (uint32_t)count)];

			assert_ok(quay_task_cancel(task) |
			          quay_task_schedule(pool, task, AN_HOUR + seed % AN_HOUR, 0));
		}

		uint64_t cost = cpu_time_of(gettid()) - start;

		cheapest = cost < cheapest ? cost : cheapest;
	}
	return cheapest;
}

Test(timers, a_cancel_costs_no_more_among_many)
{
	const size_t few = 100, many = 100000;
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_task *tasks = calloc(many, sizeof(*tasks));
	uint64_t among_few = 0;

	for (size_t i = 0; i < many; i++) {
		tasks[i].run = spy_run;
		if (quay_task_schedule(pool, &tasks[i], AN_HOUR + i, 0))
			cr_assert_fail("timer %zu was refused", i);
		if (i + 1 == few)
			among_few = cheapest_hundred(pool, tasks, few);
	}
	/* A cost in proportion to their number would be a thousand times as high. */
	assert_le(cheapest_hundred(pool, tasks, many), 50 * among_few);
	destroy(pool);
	assert_eq(task_status(&tasks[many - 1]), -ECANCELED);
	free(tasks);
}
