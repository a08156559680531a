/* A deadline is heard while no worker is free. The gate opens only afterwards, so no test times anything. */
#include "spy.h"

SUITE(deadlines);

static struct gate gate;
static struct spy spy, other;

static struct quay_pool *stuck_pool(void)
{
	return held_pool(sized(2, 2), &gate);
}

static struct quay_task *expiring(struct spy *late)
{
	late->task.deadline = quay_now() + QUAY_MS(2);
	return late->task.port ? called_back(late) : waited(late);
}

static void assert_shed(struct spy *late)
{
	assert_eq(late->task.port ? port_status(late) : task_status(&late->task), -ETIMEDOUT);
	assert_le(late->task.deadline, quay_now());
	assert_eq(late->runs, 0);
}

static void finish(struct quay_pool *pool, int shed)
{
	gate_open(&gate);
	drain(pool);
	assert_eq(stats(pool).cancelled, shed);
	destroy(pool);
}

/* Sheds a task with each mix of group, strand and port. */
static void shed_every_kind(struct quay_pool *pool, int (*offer)(struct quay_pool *, struct quay_task *))
{
	for (int kind = 0; kind < 8; kind++) {
		struct spy late = { .task = { .group = kind & 1 ? new_group() : NULL,
			                      .strand = kind & 2 ? new_strand(pool) : NULL,
			                      .port = kind & 4 ? new_port() : NULL } };

		assert_ok(offer(pool, expiring(&late)));
		assert_shed(&late);
		if (late.task.group)
			assert_eq(group_status(late.task.group), -ETIMEDOUT);
		assert_ok(quay_group_destroy(late.task.group));
		assert_ok(quay_strand_destroy(late.task.strand));
		assert_ok(quay_port_destroy(late.task.port));
	}
	finish(pool, 8);
}

Test(deadlines, of_a_queued_task)
{
	shed_every_kind(stuck_pool(), quay_task_submit);
}

static int schedule_for_now(struct quay_pool *pool, struct quay_task *task)
{
	return quay_task_schedule(pool, task, 0, 0);
}

Test(deadlines, of_a_timer_that_is_due)
{
	shed_every_kind(stuck_pool(), schedule_for_now);
}

static int schedule_for_later(struct quay_pool *pool, struct quay_task *task)
{
	return quay_task_schedule(pool, task, AN_HOUR, AN_HOUR);
}

Test(deadlines, of_a_timer_that_is_not)
{
	shed_every_kind(stuck_pool(), schedule_for_later);
}

static int follow_other(struct quay_pool *pool, struct quay_task *task)
{
	return quay_task_submit_after(pool, task, other.task.group);
}

Test(deadlines, of_a_follower_that_waits_for_its_group)
{
	struct quay_pool *pool = stuck_pool();

	other.task.group = new_group();
	assert_ok(quay_task_submit(pool, waited(&other)));
	shed_every_kind(pool, follow_other);
	assert_ok(quay_group_destroy(other.task.group));
}

Test(deadlines, of_a_follower_that_waits_for_a_worker)
{
	other.task.group = new_group();
	shed_every_kind(stuck_pool(), follow_other);
	assert_ok(quay_group_destroy(other.task.group));
}

Test(deadlines, of_a_task_behind_a_blocked_one_on_its_strand)
{
	struct quay_pool *pool = create(sized(2, 2));

	spy.task.strand = other.task.strand = new_strand(pool);
	other.gate = &gate;
	assert_ok(quay_task_submit(pool, waited(&other)));
	await_eq(gate_arrived(&gate), 1);
	assert_ok(quay_task_submit(pool, expiring(&spy)));
	assert_shed(&spy);
	finish(pool, 1);
	assert_ok(quay_strand_destroy(spy.task.strand));
}

Test(deadlines, only_the_late_are_shed_from_a_long_backlog)
{
	static struct spy spies[3000];
	struct quay_pool *pool = stuck_pool();

	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		spies[i].task.deadline = i % 3 == 0   ? quay_now() + AN_HOUR
		                         : i % 3 == 1 ? 0
		                                      : quay_now() + QUAY_US(i * 7919 % 15000);
		assert_ok(quay_task_submit(pool, waited(&spies[i])));
	}
	for (size_t i = 2; i < COUNT_OF(spies); i += 3)
		assert_shed(&spies[i]);
	finish(pool, COUNT_OF(spies) / 3);
	for (size_t i = 0; i < COUNT_OF(spies); i++)
		assert_eq(spies[i].runs, i % 3 < 2);
}

Test(deadlines, an_earlier_one_wakes_a_manager_that_sleeps_for_a_later)
{
	struct quay_pool *pool = stuck_pool();

	other.task.deadline = quay_now() + AN_HOUR;
	assert_ok(quay_task_submit(pool, waited(&other)));
	assert_stays(stats(pool).queued, 1);
	assert_ok(quay_task_submit(pool, expiring(&spy)));
	assert_shed(&spy);
	finish(pool, 1);
}

static void note_interrupt(struct quay_task *task)
{
	spy_run(task);
	spy.status = quay_interrupted();
}

Test(deadlines, a_task_that_has_started_is_left_alone)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task = (struct quay_task){ .run = note_interrupt, .deadline = quay_now() + AN_HOUR };
	spy.gate = &gate;
	other.task.deadline = spy.task.deadline;
	assert_ok(quay_task_submit(pool, &spy.task));
	assert_ok(quay_task_submit(pool, waited(&other)));
	await_eq(gate_arrived(&gate), 1);
	skip_time(pool, 2 * AN_HOUR);
	assert_shed(&other);
	finish(pool, 1);
	assert_ok(task_status(&spy.task));
	assert_eq(spy.status, false);
}
