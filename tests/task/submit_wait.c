/* quay_task_submit_wait(). */
#include "spy.h"

SUITE(submit_wait);

static struct gate gate;
static struct spy spy, queued;
static struct quay_pool *pool;

static int submit_and_sleep(void *task)
{
	return quay_task_submit_wait(pool, waited(task), QUAY_FOREVER);
}

static void fill_pool(void)
{
	pool = held_pool(bounded(1, 1), &gate);
	assert_ok(quay_task_submit_wait(pool, waited(&queued), 0));
}

static void start_sleeper(struct errand *sleeper, struct spy *task)
{
	errand_start(sleeper, submit_and_sleep, task);
	await_blocked(sleeper);
}

Test(submit_wait, sleeps_until_a_task_has_finished)
{
	struct errand sleeper;

	fill_pool();
	start_sleeper(&sleeper, &spy);
	gate_open(&gate);
	assert_ok(errand_join(&sleeper));
	assert_ok(task_status(&spy.task));
	assert_eq(spy.run_order, queued.run_order + 1);
	assert_eq(stats(pool).rejected, 0);
	destroy(pool);
}

Test(submit_wait, or_until_one_is_cancelled_or_shed)
{
	static struct spy last;
	struct errand first_sleeper, second_sleeper;

	fill_pool();
	spy.task.deadline = quay_now() + QUAY_MS(5);
	start_sleeper(&first_sleeper, &spy);
	assert_stays(errand_done(&first_sleeper), false);
	start_sleeper(&second_sleeper, &last);
	assert_ok(quay_task_cancel(&queued.task));
	assert_ok(errand_result(&first_sleeper));
	assert_ok(errand_result(&second_sleeper));
	errand_join(&first_sleeper);
	errand_join(&second_sleeper);
	assert_eq(task_status(&spy.task), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(task_status(&last.task));
	destroy(pool);
}

Test(submit_wait, after_a_timeout_the_task_is_the_callers_and_has_joined_nothing)
{
	fill_pool();
	spy.task = (struct quay_task){ .group = new_group(), .strand = new_strand(pool), .port = new_port() };

	uint64_t start = quay_now();

	assert_eq(quay_task_submit_wait(pool, called_back(&spy), QUAY_MS(2)), -ETIMEDOUT);
	assert_le(start + QUAY_MS(2), quay_now());
	assert_eq(quay_task_submit_wait(pool, &spy.task, 0), quay_submit_wait(pool, do_nothing, NULL, 0));
	assert_eq(stats(pool).rejected, 3);
	assert_ok(quay_group_destroy(spy.task.group));
	assert_ok(quay_strand_destroy(spy.task.strand));
	assert_ok(quay_port_destroy(spy.task.port));
	spy.task.group = NULL, spy.task.strand = NULL, spy.task.port = NULL;
	gate_open(&gate);
	assert_ok(quay_task_submit_wait(pool, &spy.task, PATIENCE));
	assert_ok(done_status(&spy));
	destroy(pool);
}

Test(submit_wait, a_stop_refuses_a_sleeper)
{
	struct errand sleeper;

	fill_pool();
	start_sleeper(&sleeper, &spy);
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	assert_eq(errand_join(&sleeper), -ESHUTDOWN);
	gate_open(&gate);
	destroy(pool);
	assert_eq(quay_task_wait(&spy.task, 0, NULL), -EINVAL);
	assert_eq(spy.runs, 0);
}

Test(submit_wait, the_only_thread_may_not_sleep_for_ever)
{
	pool = create(bounded(1, 0));
	assert_eq(in_job(pool, submit_and_sleep, &spy), -EDEADLK);
	assert_ok(submit_and_sleep(&spy));
	destroy(pool);
	assert_eq(spy.runs, 1);
}

Test(submit_wait, a_long_line_passes_a_small_pool_in_order)
{
	static struct spy line[2000];

	pool = create(bounded(1, 2));
	for (size_t i = 0; i < COUNT_OF(line); i++)
		assert_ok(quay_task_submit_wait(pool, waited(&line[i]), PATIENCE));
	destroy(pool);
	for (size_t i = 0; i < COUNT_OF(line); i++) {
		assert_eq(line[i].runs, 1);
		assert_eq(line[i].run_order, i);
	}
}

Test(submit_wait, bad_input_is_refused_without_a_sleep)
{
	struct quay_pool *another = create(sized(1, 1));
	struct errand sleeper;

	fill_pool();
	assert_eq(quay_task_submit_wait(pool, &spy.task, PATIENCE), -EINVAL);
	assert_eq(quay_task_submit_wait(NULL, waited(&spy), PATIENCE), -EINVAL);
	assert_eq(quay_task_submit_wait(pool, NULL, PATIENCE), -EINVAL);
	assert_eq(quay_task_submit_wait(pool, &queued.task, PATIENCE), -EBUSY);
	spy.task.strand = new_strand(another);
	assert_eq(quay_task_submit_wait(pool, &spy.task, PATIENCE), -EINVAL);
	assert_ok(quay_strand_destroy(spy.task.strand));
	spy.task.strand = NULL;

	start_sleeper(&sleeper, &spy);
	assert_eq(quay_task_submit(another, &spy.task), -EBUSY);
	gate_open(&gate);
	assert_ok(errand_join(&sleeper));
	destroy(pool);
	destroy(another);
	assert_eq(spy.runs, 1);
}
