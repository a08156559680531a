/* quay_task_reschedule(). */
#include "spy.h"

SUITE(reschedule);

static struct gate gate;
static struct spy spy, other;

Test(reschedule, brings_a_timer_forward_and_wakes_the_manager)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, 0));
	assert_stays(spy.runs, 0);

	uint64_t earliest = quay_now() + QUAY_MS(2);

	assert_ok(quay_task_reschedule(&spy.task, QUAY_MS(2)));
	assert_ok(task_status(&spy.task));
	assert_le(earliest, spy.ran_at);
	drain(pool);
	assert_eq(stats(pool).submitted, 1);
	assert_eq(stats(pool).completed, 1);
	destroy(pool);
}

Test(reschedule, puts_one_off)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, 0));
	assert_ok(quay_task_reschedule(&spy.task, QUAY_FOREVER));
	skip_time(pool, 2 * AN_HOUR);
	assert_ok(quay_task_schedule(pool, waited(&other), 0, 0));
	assert_ok(task_status(&other.task));
	assert_eq(stats(pool).pending_timers, 1);
	destroy(pool);
	assert_eq(task_status(&spy.task), -ECANCELED);
}

Test(reschedule, keeps_the_period)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, QUAY_US(200)));
	assert_ok(quay_task_schedule(pool, waited(&other), AN_HOUR, AN_HOUR));
	assert_ok(quay_task_reschedule(&spy.task, 0));
	await(spy.runs >= 3);
	for (int runs = 1; runs <= 3; runs++) {
		await_eq(quay_task_reschedule(&other.task, 0), 0);
		await_eq(other.runs, runs);
	}
	assert_stays(other.runs, 3);
	destroy(pool);
}

Test(reschedule, keeps_the_deadline)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.deadline = quay_now() + 2 * AN_HOUR;
	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, 0));
	assert_ok(quay_task_reschedule(&spy.task, 9 * AN_HOUR));
	skip_time(pool, 3 * AN_HOUR);
	assert_eq(task_status(&spy.task), -ETIMEDOUT);
	destroy(pool);
}

Test(reschedule, anything_but_a_pending_timer_is_refused_and_unchanged)
{
	static struct spy running = { .gate = &gate }, due, cancelled, follower;
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = spy.task.group = new_group();
	struct spy *all[] = { &running, &due, &spy, &follower, &cancelled };

	assert_eq(quay_task_reschedule(NULL, 0), -EINVAL);
	assert_eq(quay_task_reschedule(waited(&spy), 0), -EALREADY);
	assert_ok(quay_task_schedule(pool, waited(&running), 0, 0));
	await_eq(gate_arrived(&gate), 1);
	assert_ok(quay_task_schedule(pool, waited(&due), 0, 0));
	await_timers_due(pool);
	assert_ok(quay_task_submit(pool, &spy.task));
	assert_ok(quay_task_submit_after(pool, waited(&follower), group));
	assert_ok(quay_task_schedule(pool, called_back(&cancelled), AN_HOUR, 0));
	assert_ok(quay_task_cancel(&cancelled.task));
	for (size_t i = 0; i < COUNT_OF(all); i++)
		assert_eq(quay_task_reschedule(&all[i]->task, AN_HOUR), -EALREADY);
	gate_open(&gate);
	assert_ok(task_status(&follower.task));
	destroy(pool);
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		assert_eq(all[i]->runs, all[i] != &cancelled);
		assert_eq(quay_task_reschedule(&all[i]->task, 0), -EALREADY);
	}
	assert_ok(quay_group_destroy(group));
}

Test(reschedule, as_a_timer_falls_due_it_either_moves_or_runs)
{
	struct quay_pool *pool = create(sized(1, 1));
	uint64_t seed = setting("QUAY_SEED", 1);

	for (int round = 0, runs = 0; round < 1000; round++) {
		uint64_t until = quay_now() + random_below(&seed, QUAY_US(100));

		assert_ok(quay_task_schedule(pool, waited(&spy), QUAY_US(50), 0));
		while (quay_now() < until)
			continue;

		bool has_moved = quay_task_reschedule(&spy.task, AN_HOUR) == 0;

		if (has_moved) {
			assert_eq(quay_task_wait(&spy.task, QUAY_US(20), NULL), -ETIMEDOUT);
			assert_ok(quay_task_cancel(&spy.task));
		}
		assert_eq(task_status(&spy.task), has_moved ? -ECANCELED : 0);
		assert_eq(spy.runs, runs += !has_moved);
	}
	destroy(pool);
}
