/* quay_task_submit_after(). */
#include "spy.h"

SUITE(followers);

static struct gate gate;
static struct spy member, follower, other;
static struct quay_group *after;

/* `member` is running on `pool`, held at the gate. */
static void hold_member(struct quay_pool *pool)
{
	member.task.group = after = new_group();
	member.gate = &gate;
	assert_ok(quay_task_submit(pool, waited(&member)));
	await_eq(gate_arrived(&gate), 1);
}

Test(followers, one_of_an_empty_group_is_queued_at_once)
{
	struct quay_pool *pool = create(sized(0, 1));

	after = new_group();
	for (int round = 1; round <= 3; round++) {
		assert_ok(quay_task_submit_after(pool, waited(&follower), after));
		assert_ok(task_status(&follower.task));
		assert_eq(follower.runs, round);
	}
	assert_ok(quay_group_destroy(after));
	destroy(pool);
}

Test(followers, they_hold_no_thread_and_no_room_until_the_group_is_empty)
{
	static struct spy many[100];
	struct quay_pool *pool = create(bounded(2, 0));
	struct quay_strand *strand = new_strand(pool);
	struct quay_group *own = new_group();

	hold_member(pool);
	for (size_t i = 0; i < COUNT_OF(many); i++) {
		many[i].task = (struct quay_task){ .group = own, .strand = i % 2 ? strand : NULL };
		assert_ok(quay_task_submit_after(pool, i % 3 ? waited(&many[i]) : called_back(&many[i]),
		                                 after));
	}
	assert_ok(quay_task_submit(pool, waited(&other)));
	assert_ok(task_status(&other.task));
	assert_eq(quay_group_wait(own, GLANCE, NULL), -ETIMEDOUT);
	assert_eq(stats(pool).pending_timers, COUNT_OF(many));
	gate_open(&gate);
	assert_ok(group_status(own));
	for (size_t i = 0; i < COUNT_OF(many); i++)
		assert_eq(many[i].runs, 1);
	assert_ok(quay_group_destroy(own));
	assert_ok(quay_group_destroy(after));
	assert_ok(quay_strand_destroy(strand));
	destroy(pool);
}

Test(followers, one_waits_for_late_joiners_and_for_a_dispatch)
{
	struct quay_pool *pool = create(sized(2, 2));

	hold_member(pool);
	assert_ok(quay_task_submit_after(pool, waited(&follower), after));
	other.task = (struct quay_task){ .group = after, .port = new_port() };
	assert_ok(quay_task_submit(pool, called_back(&other)));
	gate_open(&gate);
	drain(pool);
	assert_stays(follower.runs, 0);
	assert_ok(port_status(&other));
	assert_ok(task_status(&follower.task));
	assert_ok(quay_group_destroy(after));
	assert_ok(quay_port_destroy(other.task.port));
	destroy(pool);
}

#define LAYERS 40
#define WIDTH 6

/* Plain, so that only the groups order the writes and the reads. */
static unsigned sums[LAYERS][WIDTH];

static void add_up_layer_before(struct quay_task *task)
{
	size_t node = (uintptr_t)task->user, layer = node / WIDTH;
	unsigned sum = 1;

	for (int i = 0; layer && i < WIDTH; i++)
		sum += sums[layer - 1][i];
	sums[layer][node % WIDTH] = sum;
}

Test(followers, a_graph_over_two_pools_runs_each_layer_after_the_one_before)
{
	static struct quay_task nodes[LAYERS * WIDTH];
	struct quay_pool *pools[] = { create(bounded(3, 0)), create(bounded(1, 0)) };
	struct quay_group *groups[LAYERS + 1];
	unsigned expected = 0;

	hold_member(pools[0]);
	groups[0] = after;
	for (size_t node = 0; node < COUNT_OF(nodes); node++) {
		size_t layer = node / WIDTH;

		if (node % WIDTH == 0)
			groups[layer + 1] = new_group();
		/* The second half is built while the first runs. */
		if (node == COUNT_OF(nodes) / 2)
			gate_open(&gate);
		nodes[node] = (struct quay_task){ .run = add_up_layer_before,
			                          .user = (void *)node,
			                          .group = groups[layer + 1] };
		assert_ok(quay_task_submit_after(pools[node % 2], &nodes[node], groups[layer]));
	}
	assert_ok(group_status(groups[LAYERS]));
	for (int layer = 0; layer < LAYERS; layer++) {
		expected = 1 + WIDTH * expected;
		for (int i = 0; i < WIDTH; i++)
			assert_eq(sums[layer][i], expected);
	}
	for (size_t i = 0; i < COUNT_OF(groups); i++)
		assert_ok(quay_group_destroy(groups[i]));
	destroy(pools[0]);
	destroy(pools[1]);
}

Test(followers, one_runs_after_a_failure_and_leaves_it_to_be_reported)
{
	struct quay_pool *pool = create(sized(1, 1));

	member.task.group = after = new_group();
	assert_ok(quay_task_schedule(pool, waited(&member), AN_HOUR, 0));
	assert_ok(quay_task_submit_after(pool, waited(&follower), after));
	assert_ok(quay_group_fail(after, -EIO));
	assert_ok(task_status(&follower.task));
	assert_eq(group_status(after), -EIO);
	assert_ok(quay_group_destroy(after));
	destroy(pool);
}

Test(followers, one_can_be_cancelled_by_itself_or_with_its_own_group)
{
	static struct spy survivor;
	struct quay_pool *pool = create(sized(1, 1));

	hold_member(pool);
	other.task.group = new_group();
	assert_ok(quay_task_submit_after(pool, waited(&follower), after));
	assert_ok(quay_task_submit_after(pool, waited(&survivor), after));
	assert_ok(quay_task_submit_after(pool, waited(&other), after));
	assert_ok(quay_task_cancel(&follower.task));
	assert_eq(task_status(&follower.task), -ECANCELED);
	assert_ok(quay_group_cancel(other.task.group));
	assert_eq(group_status(other.task.group), -ECANCELED);
	gate_open(&gate);
	assert_ok(task_status(&survivor.task));
	destroy(pool);
	assert_eq(follower.runs + other.runs, 0);
	assert_ok(quay_group_destroy(other.task.group));
	assert_ok(quay_group_destroy(after));
}

static void destroy_after(struct quay_task *task)
{
	((struct spy *)task)->status = quay_group_destroy(after);
}

Test(followers, the_group_cannot_be_destroyed_until_they_are_queued_and_they_may_destroy_it)
{
	struct quay_pool *pool = create(sized(2, 2));

	hold_member(pool);
	follower.task.run = destroy_after;
	assert_ok(quay_task_submit_after(pool, &follower.task, after));
	assert_eq(quay_group_destroy(after), -EBUSY);
	gate_open(&gate);
	assert_ok(task_status(&follower.task));
	assert_ok(follower.status);
	assert_ok(task_status(&member.task));

	for (int round = 0; round < 2000; round++) {
		member.task.group = after = new_group();
		assert_ok(quay_task_submit(pool, &member.task));
		assert_ok(quay_task_submit_after(pool, &follower.task, after));
		assert_ok(task_status(&follower.task));
		assert_ok(follower.status);
	}
	destroy(pool);
}

/* `other` follows `follower`, which follows `member`. */
static void end_with_a_chain(int (*end)(struct quay_pool *pool, uint64_t timeout), int status)
{
	struct quay_pool *pool = create(sized(2, 2));

	hold_member(pool);
	follower.task.group = new_group();
	assert_ok(quay_task_submit_after(pool, waited(&follower), after));
	assert_ok(quay_task_submit_after(pool, called_back(&other), follower.task.group));
	assert_eq(end(pool, GLANCE), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(other.dones, 1);
	assert_eq(task_status(&follower.task), status);
	assert_eq(other.status, status);
	assert_eq(stats(pool).pending_timers, 0);
	assert_ok(quay_group_destroy(follower.task.group));
	assert_ok(quay_group_destroy(after));
	destroy(pool);
}

Test(followers, a_stop_runs_those_whose_groups_empty)
{
	end_with_a_chain(quay_pool_stop, 0);
}

Test(followers, an_abort_cancels_them)
{
	end_with_a_chain(quay_pool_abort, -ECANCELED);
}

Test(followers, a_stop_cancels_one_whose_group_is_busy_in_another_pool)
{
	struct quay_pool *theirs = create(sized(1, 1)), *ours = create(sized(1, 1));

	hold_member(theirs);
	assert_ok(quay_task_submit_after(ours, called_back(&follower), after));
	destroy(ours);
	assert_eq(follower.dones, 1);
	assert_eq(follower.status, -ECANCELED);
	gate_open(&gate);
	destroy(theirs);
	assert_ok(quay_group_destroy(after));
	assert_eq(follower.runs, 0);
}

Test(followers, a_stop_ends_two_that_follow_each_other)
{
	struct quay_pool *pool = create(sized(2, 2));

	hold_member(pool);
	follower.task.group = new_group();
	other.task.group = after;
	assert_ok(quay_task_submit_after(pool, waited(&follower), after));
	assert_ok(quay_task_submit_after(pool, waited(&other), follower.task.group));
	gate_open(&gate);
	destroy(pool);
	assert_eq(task_status(&follower.task), -ECANCELED);
	assert_eq(task_status(&other.task), -ECANCELED);
	assert_ok(quay_group_destroy(follower.task.group));
	assert_ok(quay_group_destroy(after));
}

static int follow_from_inside(void *pool)
{
	gate_wait(&gate);
	return quay_task_submit_after(pool, waited(&follower), after);
}

Test(followers, a_stopping_pool_takes_them_only_from_its_jobs)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct errand job = { .run = follow_from_inside, .arg = pool };

	after = new_group();
	assert_ok(quay_submit(pool, errand_job, &job));
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	assert_eq(quay_task_submit_after(pool, waited(&other), after), -ESHUTDOWN);
	gate_open(&gate);
	assert_ok(errand_result(&job));
	destroy(pool);
	assert_eq(follower.runs, 1);
	assert_eq(other.runs, 0);
	assert_ok(quay_group_destroy(after));
}

static int follow_and_wait(void *pool)
{
	return quay_task_submit(pool, waited(&member)) ||
	       quay_task_submit_after(pool, waited(&follower), after) || call_group_wait(after) ||
	       call_task_wait(&follower);
}

Test(followers, a_waiter_runs_one_that_is_due)
{
	struct quay_pool *pool = create(sized(1, 1));

	member.task.group = after = new_group();
	assert_ok(in_job(pool, follow_and_wait, pool));
	assert_eq(follower.runs, 1);
	assert_ok(quay_group_destroy(after));
	destroy(pool);
}

Test(followers, bad_input_is_refused_and_changes_nothing)
{
	struct quay_pool *pool = create(sized(1, 1)), *another = create(sized(1, 1));
	struct quay_strand *strand = new_strand(another);

	hold_member(pool);
	assert_eq(quay_task_submit_after(pool, &follower.task, after), -EINVAL);
	assert_eq(quay_task_submit_after(NULL, waited(&follower), after), -EINVAL);
	assert_eq(quay_task_submit_after(pool, NULL, after), -EINVAL);
	assert_eq(quay_task_submit_after(pool, &follower.task, NULL), -EINVAL);
	follower.task.group = after;
	assert_eq(quay_task_submit_after(pool, &follower.task, after), -EDEADLK);
	follower.task.group = NULL;
	follower.task.strand = strand;
	assert_eq(quay_task_submit_after(pool, &follower.task, after), -EINVAL);
	follower.task.strand = NULL;
	assert_eq(stats(pool).pending_timers, 0);

	assert_ok(quay_task_submit_after(pool, &follower.task, after));
	assert_eq(quay_task_submit_after(pool, &follower.task, after), -EBUSY);
	assert_eq(quay_task_submit(pool, &follower.task), -EBUSY);
	gate_open(&gate);
	destroy(pool);
	assert_eq(follower.runs, 1);
	assert_ok(quay_group_destroy(after));
	assert_ok(quay_strand_destroy(strand));
	destroy(another);
}
