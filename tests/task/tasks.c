/* One task: how it comes back, and what cancel, deadlines, stop and abort do to it. */
#include <stdlib.h>
#include <unistd.h>

#include "spy.h"

SUITE(tasks);

static struct gate gate;
static struct spy spy, other;

Test(tasks, come_back_through_a_wait_or_done_and_can_be_used_again)
{
	struct quay_pool *pool = create(sized(2, 2));

	for (int round = 1; round <= 3; round++) {
		assert_ok(quay_task_submit(pool, waited(&spy)));
		assert_ok(task_status(&spy.task));
		assert_eq(spy.runs, round);
	}
	assert_ok(quay_task_wait(&spy.task, 0, NULL));
	assert_ok(quay_task_submit(pool, called_back(&other)));
	assert_ok(done_status(&other));
	assert_eq(other.done_tid, other.run_tid);
	drain(pool);
	assert_eq(stats(pool).completed, 4);
	destroy(pool);
}

static void submit_again(struct quay_task *task, int status)
{
	if (status || spy.runs == 1000 || quay_task_submit(quay_current_pool(), task))
		spy_done(task, status);
}

Test(tasks, done_may_resubmit)
{
	struct quay_pool *pool = create(sized(2, 2));

	spy.task.done = submit_again;
	assert_ok(quay_task_submit(pool, waited(&spy)));
	assert_ok(done_status(&spy));
	assert_eq(spy.runs, 1000);
	destroy(pool);
}

Test(tasks, bad_input_is_refused_and_changes_nothing)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);

	assert_eq(quay_task_submit(pool, &spy.task), -EINVAL);
	assert_eq(quay_task_submit(NULL, waited(&spy)), -EINVAL);
	assert_eq(quay_task_submit(pool, NULL), -EINVAL);
	assert_eq(quay_task_schedule(pool, NULL, 0, 0), -EINVAL);
	assert_eq(quay_task_cancel(NULL), -EINVAL);
	assert_eq(quay_task_wait(NULL, 0, NULL), -EINVAL);
	assert_eq(quay_task_wait(&spy.task, PATIENCE, NULL), -EINVAL);
	assert_eq(quay_task_cancel(&spy.task), -EALREADY);

	assert_ok(quay_task_submit(pool, called_back(&spy)));
	assert_eq(quay_task_wait(&spy.task, 0, NULL), -EINVAL);
	assert_eq(quay_task_submit(pool, &spy.task), -EBUSY);
	assert_eq(quay_task_schedule(pool, &spy.task, 0, 0), -EBUSY);
	gate_open(&gate);
	destroy(pool);
	assert_eq(spy.runs, 1);
	assert_eq(spy.dones, 1);
}

Test(tasks, a_refused_one_is_still_the_callers_and_joins_nothing)
{
	struct quay_config config = sized(1, 1);

	config.max_queued = 0;

	struct quay_pool *pool = held_pool(config, &gate);

	spy.task = (struct quay_task){ .group = new_group(), .strand = new_strand(pool), .port = new_port() };
	assert_eq(quay_task_submit(pool, called_back(&spy)), -EAGAIN);
	assert_eq(quay_task_submit(pool, waited(&other)), -EAGAIN);
	gate_open(&gate);
	drain(pool);
	assert_ok(quay_task_submit(pool, &other.task));
	assert_ok(call_stop(pool));
	assert_eq(quay_task_submit(pool, &spy.task), -ESHUTDOWN);
	assert_eq(quay_task_schedule(pool, &spy.task, 0, 0), -ESHUTDOWN);
	assert_eq(stats(pool).rejected, 3);
	destroy(pool);
	assert_ok(quay_group_destroy(spy.task.group));
	assert_ok(quay_strand_destroy(spy.task.strand));
	assert_ok(quay_port_destroy(spy.task.port));
	assert_eq(spy.dones, 0);
	assert_eq(other.runs, 1);
}

Test(tasks, a_cancelled_one_comes_back_without_waiting_for_its_turn)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);
	struct spy *on_heap = calloc(1, sizeof(*on_heap));
	struct errand waiter;

	assert_ok(quay_task_submit(pool, waited(on_heap)));
	assert_eq(quay_task_wait(&on_heap->task, QUAY_MS(1), NULL), -ETIMEDOUT);
	errand_start(&waiter, call_task_wait, on_heap);
	await_blocked(&waiter);
	assert_ok(quay_task_cancel(&on_heap->task));
	assert_eq(errand_join(&waiter), -ECANCELED);
	assert_eq(quay_task_cancel(&on_heap->task), -EALREADY);
	free(on_heap);
	gate_open(&gate);
	drain(pool);
	assert_eq(stats(pool).cancelled, 1);
	assert_eq(stats(pool).completed, 1);
	destroy(pool);
}

Test(tasks, done_never_runs_inside_cancel)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);

	assert_ok(quay_task_submit(pool, called_back(&spy)));
	assert_ok(quay_task_cancel(&spy.task));
	assert_ok(quay_task_cancel(&spy.task));
	assert_eq(spy.dones, 0);
	gate_open(&gate);
	assert_eq(done_status(&spy), -ECANCELED);
	assert_eq(spy.runs, 0);
	destroy(pool);
}

Test(tasks, cancelling_a_running_one_interrupts_it)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.run = spy_sleep;
	assert_ok(quay_task_submit(pool, &spy.task));
	await_eq(spy.runs, 1);
	assert_eq(quay_task_cancel(&spy.task), -EBUSY);
	assert_ok(task_status(&spy.task));
	assert_eq(spy.status, -EINTR);
	destroy(pool);
}

Test(tasks, one_past_its_deadline_is_shed)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);

	spy.task.deadline = quay_now() + QUAY_MS(1);
	other.task.deadline = quay_now() + AN_HOUR;
	assert_ok(quay_task_submit(pool, waited(&spy)));
	assert_ok(quay_task_submit(pool, waited(&other)));
	await(quay_now() > spy.task.deadline);
	gate_open(&gate);
	assert_eq(task_status(&spy.task), -ETIMEDOUT);
	assert_ok(task_status(&other.task));
	assert_eq(spy.runs, 0);
	drain(pool);
	assert_eq(stats(pool).cancelled, 1);
	destroy(pool);
}

static void count_job(struct quay_job job, void *counter)
{
	(void)job;
	tick(counter);
}

static void abort_with_a_backlog(struct quay_config config)
{
	static struct spy on_strand[3];
	struct quay_pool *pool = held_pool(config, &gate);
	struct quay_strand *strand = new_strand(pool);

	assert_ok(quay_task_submit(pool, waited(&spy)));
	assert_ok(quay_task_submit(pool, called_back(&other)));
	for (size_t i = 0; i < COUNT_OF(on_strand); i++) {
		on_strand[i].task.strand = strand;
		assert_ok(quay_task_submit(pool, called_back(&on_strand[i])));
	}
	assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(task_status(&spy.task), -ECANCELED);
	assert_eq(done_status(&other), -ECANCELED);
	for (size_t i = 0; i < COUNT_OF(on_strand); i++)
		assert_eq(done_status(&on_strand[i]), -ECANCELED);
	assert_eq(stats(pool).cancelled, 5);
	assert_ok(quay_strand_destroy(strand));
	destroy(pool);
}

Test(tasks, an_abort_cancels_those_that_are_queued)
{
	abort_with_a_backlog(sized(1, 1));
}

Test(tasks, and_on_cancel_hears_of_none)
{
	static atomic_int heard;
	struct quay_config config = sized(1, 1);

	config.on_cancel = count_job;
	config.user = &heard;
	abort_with_a_backlog(config);
	assert_eq(heard, 0);
	assert_eq(other.done_tid, gettid());
}
