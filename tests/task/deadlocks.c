/* Every wait that can only end after its caller gives -EDEADLK, with a timeout or without. */
#include "spy.h"

SUITE(deadlocks);

/* The caller, a task that the wait is about, and one that the caller runs nested. */
static struct spy caller, awaited, inner;
static struct quay_group *own_group, *other_group;
static struct quay_strand *strand;
static struct quay_pool *pool;

enum origin {
	FROM_RUN,
	FROM_DONE,
	FROM_NESTED_TASK
};

static int (*attempt)(uint64_t timeout);
static uint64_t attempt_timeout;
static atomic_int result;

static void run_attempt(struct quay_task *task)
{
	(void)task;
	result = attempt(attempt_timeout);
}

static void done_attempt(struct quay_task *task, int status)
{
	(void)status;
	run_attempt(task);
}

static void run_inner(struct quay_task *task)
{
	(void)task;
	inner.task.run = run_attempt;
	if (quay_task_submit(pool, &inner.task) == 0)
		call_task_wait(&inner.task);
}

/* A second thread is held, so the caller runs `inner` itself, in a pool whose order is not exact. */
static void assert_refused_in(int threads, enum origin origin, uint64_t timeout)
{
	struct gate gate = { 0 };

	pool = create(sized(threads, threads));
	hold(pool, &gate, threads - 1);
	own_group = new_group();
	other_group = new_group();
	strand = new_strand(pool);
	attempt_timeout = timeout;
	result = 1;
	awaited.task = (struct quay_task){ .run = spy_run, .group = other_group };
	caller.task = (struct quay_task){
		.run = origin == FROM_RUN    ? run_attempt
		       : origin == FROM_DONE ? spy_run
		                             : run_inner,
		.done = origin == FROM_DONE ? done_attempt : NULL,
		.group = own_group,
		.strand = strand,
	};
	assert_ok(quay_task_submit(pool, &caller.task));
	await(result != 1);
	cr_assert(result == -EDEADLK, "%d on %d threads, from origin %d", result, threads, origin);
	gate_open(&gate);
	destroy(pool);
	assert_ok(quay_group_destroy(own_group));
	assert_ok(quay_group_destroy(other_group));
	assert_ok(quay_strand_destroy(strand));
}

static void assert_refused(int (*wait)(uint64_t timeout), bool from_done_too)
{
	attempt = wait;
	for (int threads = 1; threads <= 2; threads++) {
		for (enum origin origin = FROM_RUN; origin <= FROM_NESTED_TASK; origin++) {
			if (origin == FROM_DONE && !from_done_too)
				continue;
			assert_refused_in(threads, origin, AN_HOUR);
			assert_refused_in(threads, origin, QUAY_FOREVER);
		}
	}
}

static int wait_for_caller(uint64_t timeout)
{
	return quay_task_wait(&caller.task, timeout, NULL);
}

Test(deadlocks, for_the_task_itself)
{
	assert_refused(wait_for_caller, false);
}

static int wait_for_own_group(uint64_t timeout)
{
	return quay_group_wait(own_group, timeout, NULL);
}

Test(deadlocks, for_its_group)
{
	assert_refused(wait_for_own_group, true);
}

static int (*offer)(void);

static int wait_for_task(uint64_t timeout)
{
	return offer() ? -1 : quay_task_wait(&awaited.task, timeout, NULL);
}

static int wait_for_its_group(uint64_t timeout)
{
	return offer() ? -1 : quay_group_wait(other_group, timeout, NULL);
}

static void assert_both_refused(int (*how)(void))
{
	offer = how;
	assert_refused(wait_for_task, true);
	assert_refused(wait_for_its_group, true);
}

static int submit_on_strand(void)
{
	awaited.task.strand = strand;
	return quay_task_submit(pool, &awaited.task);
}

Test(deadlocks, for_a_later_task_of_its_strand)
{
	assert_both_refused(submit_on_strand);
}

static int schedule_on_strand(void)
{
	awaited.task.strand = strand;
	return quay_task_schedule(pool, &awaited.task, AN_HOUR, 0);
}

Test(deadlocks, for_a_timer_of_its_strand)
{
	assert_both_refused(schedule_on_strand);
}

static int follow_own_group(void)
{
	return quay_task_submit_after(pool, &awaited.task, own_group);
}

Test(deadlocks, for_a_follower_of_its_group)
{
	assert_both_refused(follow_own_group);
}

static int cancel_on_strand_and_wait(uint64_t timeout)
{
	return submit_on_strand() || quay_task_cancel(&awaited.task)
	               ? -1
	               : quay_group_wait(other_group, timeout, NULL);
}

Test(deadlocks, but_not_for_a_task_of_its_strand_that_is_cancelled)
{
	pool = create(sized(1, 1));
	strand = new_strand(pool);
	attempt = cancel_on_strand_and_wait;
	attempt_timeout = QUAY_FOREVER;
	result = 1;
	awaited.task = (struct quay_task){ .run = spy_run, .group = other_group = new_group() };
	caller.task = (struct quay_task){ .run = run_attempt, .strand = strand };
	assert_ok(quay_task_submit(pool, &caller.task));
	assert_ok(task_status(&caller.task));
	assert_ok(result);
	destroy(pool);
	assert_ok(quay_group_destroy(other_group));
	assert_ok(quay_strand_destroy(strand));
}

Test(deadlocks, in_a_dispatch_for_the_group_of_its_task)
{
	struct quay_port *port = new_port();

	pool = create(sized(1, 1));
	attempt = wait_for_own_group;
	attempt_timeout = PATIENCE;
	caller.task =
	        (struct quay_task){ .done = done_attempt, .group = own_group = new_group(), .port = port };
	assert_ok(quay_task_submit(pool, waited(&caller)));
	destroy(pool);
	assert_eq(quay_port_dispatch(port), 1);
	assert_eq(result, -EDEADLK);
	assert_ok(quay_group_destroy(own_group));
	assert_ok(quay_port_destroy(port));
}

Test(deadlocks, or_of_a_later_task_of_the_same_dispatch)
{
	struct quay_port *port = new_port();

	pool = create(sized(1, 1));
	attempt = wait_for_own_group;
	attempt_timeout = PATIENCE;
	caller.task = (struct quay_task){ .done = done_attempt, .port = port };
	awaited.task = (struct quay_task){ .group = own_group = new_group(), .port = port };
	assert_ok(quay_task_submit(pool, waited(&caller)));
	assert_ok(quay_task_submit(pool, called_back(&awaited)));
	destroy(pool);
	assert_eq(quay_port_dispatch(port), 2);
	assert_eq(result, -EDEADLK);
	assert_ok(quay_group_destroy(own_group));
	assert_ok(quay_port_destroy(port));
}
