#include "spy.h"

SUITE(groups);

static struct gate gate;
static struct spy spies[3000];

Test(groups, a_wait_covers_every_task_of_any_pool)
{
	struct quay_pool *pools[] = { create(sized(2, 2)), create(sized(1, 1)) };
	struct quay_group *group = new_group();

	assert_ok(group_status(group));
	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		spies[i].task.group = group;
		assert_ok(quay_task_submit(pools[i % 2], i % 3 ? waited(&spies[i]) : called_back(&spies[i])));
	}
	assert_ok(group_status(group));
	for (size_t i = 0; i < COUNT_OF(spies); i++)
		assert_eq(spies[i].runs + spies[i].dones, i % 3 ? 1 : 2);
	assert_ok(quay_group_destroy(group));
	destroy(pools[0]);
	destroy(pools[1]);
}

static void done_at_gate(struct quay_task *task, int status)
{
	gate_wait(&gate);
	spy_done(task, status);
}

Test(groups, it_is_in_use_until_the_last_done_has_returned)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = new_group();

	spies->task = (struct quay_task){ .done = done_at_gate, .group = group };
	assert_ok(quay_task_submit(pool, waited(spies)));
	await_eq(gate_arrived(&gate), 1);
	assert_eq(quay_group_wait(group, QUAY_MS(1), NULL), -ETIMEDOUT);
	assert_eq(quay_group_destroy(group), -EBUSY);
	gate_open(&gate);
	assert_ok(group_status(group));
	assert_eq(spies->dones, 1);
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

Test(groups, the_first_failure_is_reported_until_it_is_used_again)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = spies[0].task.group = spies[1].task.group = new_group();

	spies[0].task.deadline = 1;
	assert_ok(quay_task_submit(pool, waited(&spies[0])));
	drain(pool);
	assert_ok(quay_task_schedule(pool, waited(&spies[1]), AN_HOUR, 0));
	assert_ok(quay_group_cancel(group));
	assert_eq(group_status(group), -ETIMEDOUT);
	assert_eq(group_status(group), -ETIMEDOUT);
	assert_ok(quay_task_submit(pool, &spies[1].task));
	assert_ok(group_status(group));
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

Test(groups, a_cancel_reaches_running_queued_ordered_and_timed_tasks_and_no_others)
{
	static struct spy stranger;
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = new_group();
	struct quay_strand *strand = new_strand(pool);

	spies->task = (struct quay_task){ .run = spy_sleep, .group = group };
	assert_ok(quay_task_submit(pool, &spies->task));
	await_eq(spies->runs, 1);
	assert_ok(quay_submit(pool, gate_wait, &gate));
	assert_ok(quay_task_submit(pool, waited(&stranger)));
	for (size_t i = 1; i < COUNT_OF(spies); i++) {
		spies[i].task =
		        (struct quay_task){ .run = spy_run, .group = group, .strand = i % 2 ? strand : NULL };
		assert_ok(i % 3 ? quay_task_submit(pool, &spies[i].task)
		                : quay_task_schedule(pool, &spies[i].task, AN_HOUR, AN_HOUR));
	}
	assert_ok(quay_group_cancel(group));
	assert_eq(group_status(group), -ECANCELED);
	assert_eq(spies->status, -EINTR);
	for (size_t i = 1; i < COUNT_OF(spies); i++)
		assert_eq(task_status(&spies[i].task), -ECANCELED);
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_strand_destroy(strand));
	gate_open(&gate);
	destroy(pool);
	assert_eq(stranger.runs, 1);
}

static void submit_next(struct quay_task *task)
{
	struct spy *next = (struct spy *)task + 1;

	spy_run(task);
	if (next < spies + COUNT_OF(spies)) {
		next->task = (struct quay_task){ .run = submit_next, .group = task->group };
		next->status = quay_task_submit(quay_current_pool(), &next->task);
	}
}

Test(groups, it_is_never_empty_between_a_task_and_its_child)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_group *group = new_group();

	spies->task = (struct quay_task){ .run = submit_next, .group = group };
	assert_ok(quay_task_submit(pool, &spies->task));
	while (quay_group_wait(group, 0, NULL) == -ETIMEDOUT)
		continue;
	assert_eq(spies[COUNT_OF(spies) - 1].runs, 1);
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

Test(groups, bad_input_is_refused)
{
	struct quay_group *group;

	assert_eq(quay_group_create(NULL), -EINVAL);
	assert_eq(quay_group_wait(NULL, 0, NULL), -EINVAL);
	assert_eq(quay_group_cancel(NULL), -EINVAL);
	assert_ok(quay_group_destroy(NULL));
	seam_intercept(refuse_memory);
	assert_eq(quay_group_create(&group), -ENOMEM);
}
