/* quay_group_fail(). */
#include <stdlib.h>

#include "spy.h"

SUITE(failure);

static struct gate gate;
static struct spy spies[5];
static struct quay_group *group;

static void make_group(void)
{
	group = new_group();
	for (size_t i = 0; i < COUNT_OF(spies); i++)
		spies[i].task.group = group;
}

Test(failure, it_cancels_the_tasks_and_is_what_the_wait_reports)
{
	struct quay_pool *pool = create(sized(1, 1));

	make_group();
	spies->task.run = spy_sleep;
	assert_ok(quay_task_submit(pool, &spies->task));
	await_eq(spies->runs, 1);
	assert_ok(quay_submit(pool, gate_wait, &gate));
	assert_ok(quay_task_submit(pool, waited(&spies[1])));
	assert_ok(quay_task_schedule(pool, waited(&spies[2]), AN_HOUR, 0));
	assert_ok(quay_group_fail(group, -EIO));
	assert_ok(quay_group_fail(group, -ENOSPC));
	assert_eq(group_status(group), -EIO);
	assert_eq(spies->status, -EINTR);
	assert_eq(task_status(&spies[1].task), -ECANCELED);
	assert_eq(task_status(&spies[2].task), -ECANCELED);
	assert_ok(quay_group_destroy(group));
	gate_open(&gate);
	destroy(pool);
}

Test(failure, an_earlier_one_stands_unless_it_has_been_reported)
{
	struct quay_pool *pool = create(sized(1, 1));

	make_group();
	spies->task.deadline = 1;
	assert_ok(quay_task_submit(pool, waited(spies)));
	drain(pool);
	assert_ok(quay_group_fail(group, -EIO));
	assert_eq(group_status(group), -ETIMEDOUT);
	assert_ok(quay_group_fail(group, INT32_MIN));
	assert_eq(group_status(group), INT32_MIN);
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

Test(failure, whatever_joins_is_cancelled_until_a_wait_has_reported_it)
{
	static struct spy blocker;
	struct quay_pool *pool = held_pool(bounded(1, 1), &gate);
	struct quay_group *after = blocker.task.group = new_group();

	make_group();
	spies[1].task.strand = new_strand(pool);
	assert_ok(quay_task_schedule(pool, waited(&blocker), AN_HOUR, 0));
	assert_ok(quay_group_fail(group, -EIO));
	assert_ok(quay_task_submit(pool, waited(&spies[0])));
	assert_ok(quay_task_submit(pool, waited(&spies[1])));
	assert_ok(quay_task_submit_wait(pool, waited(&spies[2]), PATIENCE));
	assert_ok(quay_task_schedule(pool, waited(&spies[3]), AN_HOUR, AN_HOUR));
	assert_ok(quay_task_submit_after(pool, waited(&spies[4]), after));
	for (size_t i = 0; i < COUNT_OF(spies); i++)
		assert_eq(task_status(&spies[i].task), -ECANCELED);
	assert_eq(group_status(group), -EIO);

	gate_open(&gate);
	assert_ok(quay_task_submit(pool, &spies->task));
	assert_ok(group_status(group));
	assert_eq(spies->runs, 1);
	destroy(pool);
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_group_destroy(after));
	assert_ok(quay_strand_destroy(spies[1].task.strand));
}

Test(failure, a_wait_that_times_out_has_not_reported_it)
{
	struct quay_pool *pool = create(sized(2, 2));

	make_group();
	spies->gate = &gate;
	assert_ok(quay_task_submit(pool, waited(spies)));
	await_eq(gate_arrived(&gate), 1);
	assert_ok(quay_group_fail(group, -EIO));
	assert_eq(quay_group_wait(group, QUAY_MS(1), NULL), -ETIMEDOUT);
	assert_ok(quay_task_submit(pool, called_back(&spies[1])));
	assert_eq(done_status(&spies[1]), -ECANCELED);
	gate_open(&gate);
	assert_eq(group_status(group), -EIO);
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

static atomic_int accepted, runs, dones;

static void free_task(struct quay_task *task, int status)
{
	(void)status;
	dones++;
	free(task);
}

static void branch(struct quay_task *task);

static void sprout(struct quay_pool *pool)
{
	struct quay_task *task = malloc(sizeof(*task));

	*task = (struct quay_task){ .run = branch, .done = free_task, .group = group };
	if (quay_task_submit(pool, task) == 0)
		accepted++;
	else
		free(task);
}

static void branch(struct quay_task *task)
{
	(void)task;
	if (++runs == 2000)
		quay_group_fail(group, -ENOENT);
	sprout(quay_current_pool());
	sprout(quay_current_pool());
}

Test(failure, one_call_ends_a_recursion_that_has_no_other_end)
{
	struct quay_pool *pool = create(sized(3, 3));

	make_group();
	for (int round = 0; round < 20; round++) {
		runs = 0;
		sprout(pool);
		assert_eq(group_status(group), -ENOENT);
		assert_eq(dones, accepted);
	}
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

Test(failure, bad_input_is_refused_and_changes_nothing)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);

	make_group();
	assert_ok(quay_task_submit(pool, waited(&spies[0])));
	assert_eq(quay_group_fail(NULL, -EIO), -EINVAL);
	assert_eq(quay_group_fail(group, 0), -EINVAL);
	assert_eq(quay_group_fail(group, EIO), -EINVAL);
	assert_ok(quay_task_submit(pool, waited(&spies[1])));
	gate_open(&gate);
	assert_ok(group_status(group));
	assert_eq(spies[0].runs + spies[1].runs, 2);
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}
