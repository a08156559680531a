/* Waits from inside a job, which run what they wait for. */
#include <unistd.h>

#include "spy.h"

SUITE(waits);

static struct gate gate;
static struct spy spy, other;

struct fib {
	struct quay_task task;
	int n;
	bool in_group;
	long result; /* negative after an error */
};

static int fork_and_join(struct fib halves[2], struct quay_group *group)
{
	int error = 0;

	for (int i = 0; i < 2; i++) {
		halves[i].task.group = group;
		error |= quay_task_submit(quay_current_pool(), &halves[i].task);
	}
	if (group)
		return error | call_group_wait(group) | quay_group_destroy(group);
	return error | call_task_wait(&halves[0]) | call_task_wait(&halves[1]);
}

static void run_fib(struct quay_task *task)
{
	struct fib *fib = (struct fib *)task;
	struct fib halves[] = { { { .run = run_fib }, fib->n - 1, fib->in_group, 0 },
		                { { .run = run_fib }, fib->n - 2, fib->in_group, 0 } };
	struct quay_group *group = NULL;

	if (fib->n < 2)
		fib->result = fib->n;
	else if ((fib->in_group && quay_group_create(&group)) || fork_and_join(halves, group))
		fib->result = INT32_MIN;
	else
		fib->result = halves[0].result + halves[1].result;
}

static void assert_recursion_finishes(int threads, size_t max_queued)
{
	struct quay_config config = sized(1, threads);

	config.max_queued = max_queued;

	struct quay_pool *pool = create(config);

	for (int in_group = 0; in_group < 2; in_group++) {
		struct fib fib = { { .run = run_fib }, 20, in_group, 0 };

		assert_ok(quay_task_submit(pool, &fib.task));
		assert_ok(task_status(&fib.task));
		assert_eq(fib.result, 6765);
		drain(pool);
	}
	assert_eq(stats(pool).submitted, 2 * 21891);
	assert_eq(stats(pool).completed, 2 * 21891);
	destroy(pool);
}

/* The bounds are far below the number of tasks, so these also show that finished ones leave no trace. */
Test(waits, recursion_finishes_on_one_thread)
{
	assert_recursion_finishes(1, 64);
}

Test(waits, on_two)
{
	assert_recursion_finishes(2, 1000);
}

Test(waits, and_on_many)
{
	assert_recursion_finishes(16, 8000);
}

static int wait_with_a_stranger_ahead(void *pool)
{
	if (quay_task_submit(pool, waited(&other)) || quay_task_submit(pool, waited(&spy)))
		return -1;
	if (quay_task_wait(&spy.task, 0, NULL) != -ETIMEDOUT)
		return -2;
	return call_task_wait(&spy.task) ? -3 : other.runs;
}

Test(waits, a_wait_runs_no_stranger_and_a_poll_runs_nothing)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_eq(in_job(pool, wait_with_a_stranger_ahead, pool), 0);
	destroy(pool);
	assert_eq(spy.runs, 1);
	assert_eq(other.runs, 1);
}

static int refill_around_others(void *pool)
{
	static struct spy first, second;
	static struct quay_task *order[] = { &first.task, &spy.task, &second.task, &other.task };
	int error = 0;

	/* Each wait leaves a free place that lies before a task which is still queued. */
	for (int i = 0; i < 4; i += 2)
		error |= quay_task_submit(pool, waited((struct spy *)order[i])) |
		         quay_task_submit(pool, waited((struct spy *)order[i + 1])) |
		         call_task_wait(order[i]);
	return error;
}

Test(waits, a_free_place_in_the_queue_lets_no_task_overtake)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(in_job(pool, refill_around_others, pool));
	destroy(pool);
	assert_eq(other.run_order, spy.run_order + 1);
}

Test(waits, a_task_of_another_pool_stays_there)
{
	struct quay_pool *theirs = held_pool(sized(1, 1), &gate), *ours = create(sized(1, 1));
	struct errand waiter = { .run = call_task_wait, .arg = &spy };

	assert_ok(quay_task_submit(theirs, waited(&spy)));
	assert_ok(quay_submit(ours, errand_job, &waiter));
	await_blocked(&waiter);
	gate_open(&gate);
	assert_ok(errand_result(&waiter));
	cr_assert(spy.run_tid != errand_tid(&waiter));
	destroy(theirs);
	destroy(ours);
}

Test(waits, a_sleeping_waiter_runs_what_joins_its_group_later)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = spy.task.group = other.task.group = new_group();
	struct errand waiter = { .run = call_group_wait, .arg = group };

	assert_ok(quay_task_schedule(pool, called_back(&other), AN_HOUR, 0));
	assert_ok(quay_submit(pool, errand_job, &waiter));
	await_blocked(&waiter);
	assert_ok(quay_task_submit(pool, called_back(&spy)));
	assert_ok(done_status(&spy));
	assert_ok(quay_task_cancel(&other.task));
	assert_eq(errand_result(&waiter), -ECANCELED);
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

static int wait_for_a_strand_and_a_timer(void *pool)
{
	static struct spy spies[10];
	int error = quay_task_schedule(pool, waited(&spy), QUAY_MS(1), 0);

	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		spies[i].task = (struct quay_task){ .group = spy.task.group, .strand = other.task.strand };
		error |= quay_task_submit(pool, waited(&spies[i]));
	}
	error |= call_group_wait(spy.task.group);
	for (size_t i = 1; i < COUNT_OF(spies); i++)
		error |= spies[i].run_order <= spies[i - 1].run_order;
	return error | quay_task_submit(pool, waited(&other)) | call_task_wait(&other.task);
}

Test(waits, one_thread_is_enough_for_strands_and_timers_too)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.group = new_group();
	other.task.strand = new_strand(pool);
	assert_ok(in_job(pool, wait_for_a_strand_and_a_timer, pool));
	assert_ok(quay_strand_destroy(other.task.strand));
	drain(pool);
	assert_eq(stats(pool).completed, 13);
	destroy(pool);
}

Test(waits, a_stop_ends_a_jobs_wait_for_a_timer)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct errand waiter = { .run = call_task_wait, .arg = &spy };

	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, 0));
	assert_ok(quay_submit(pool, errand_job, &waiter));
	await_blocked(&waiter);
	destroy(pool);
	assert_eq(errand_result(&waiter), -ECANCELED);
}

static int cancel_and_wait(void *pool)
{
	int error = quay_task_submit(pool, called_back(&spy)) | quay_task_cancel(&spy.task);

	return error ? -1 : call_group_wait(spy.task.group);
}

Test(waits, one_thread_is_enough_for_the_done_of_a_cancelled_task)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.group = new_group();
	assert_eq(in_job(pool, cancel_and_wait, pool), -ECANCELED);
	assert_eq(spy.dones, 1);
	assert_ok(quay_group_destroy(spy.task.group));
	destroy(pool);
}

static struct meeting all_threads = { .parties = 3 };

/* Its group has a task and a timer, on a strand and not, and all with `done`. */
static int fail_own_tasks_and_wait(void *strand)
{
	struct spy members[4] = { 0 };
	struct quay_group *group;
	int error = quay_group_create(&group);

	meet(&all_threads);
	for (size_t i = 0; i < COUNT_OF(members) && !error; i++) {
		members[i].task = (struct quay_task){ .group = group, .strand = i & 1 ? strand : NULL };
		error = i & 2 ? quay_task_schedule(quay_current_pool(), called_back(&members[i]), AN_HOUR, 0)
		              : quay_task_submit(quay_current_pool(), called_back(&members[i]));
	}
	if (error || quay_group_fail(group, -EIO) || call_group_wait(group) != -EIO)
		return -1;
	for (size_t i = 0; i < COUNT_OF(members); i++)
		error |= members[i].dones != 1;
	gate_wait(&gate);
	return error | quay_group_destroy(group);
}

Test(waits, every_thread_may_wait_for_such_tasks_at_once)
{
	struct quay_pool *pool = create(sized(3, 3));
	struct errand jobs[3];

	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		jobs[i] = (struct errand){ .run = fail_own_tasks_and_wait, .arg = new_strand(pool) };
		assert_ok(quay_submit(pool, errand_job, &jobs[i]));
	}
	await_eq(gate_arrived(&gate), COUNT_OF(jobs));
	gate_open(&gate);
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		assert_ok(errand_result(&jobs[i]));
		assert_ok(quay_strand_destroy(jobs[i].arg));
	}
	destroy(pool);
}

static int wait_with_timeouts(void *pool)
{
	static struct spy on_strand, timer;

	on_strand.task = (struct quay_task){ .group = spy.task.group, .strand = other.task.strand };
	timer.task.group = spy.task.group;
	if (quay_task_submit(pool, waited(&spy)) || quay_task_submit(pool, waited(&on_strand)) ||
	    quay_task_schedule(pool, waited(&timer), 0, 0))
		return -1;

	uint64_t start = quay_now(), timeout = QUAY_MS(2);
	const int results[] = { quay_task_wait(&spy.task, timeout, NULL),
		                quay_task_wait(&on_strand.task, timeout, NULL),
		                quay_task_wait(&timer.task, timeout, NULL),
		                quay_group_wait(spy.task.group, timeout, NULL) };

	for (size_t i = 0; i < COUNT_OF(results); i++)
		if (results[i] != -ETIMEDOUT)
			return -2;
	return quay_now() - start < COUNT_OF(results) * timeout ? -3 : spy.runs + on_strand.runs + timer.runs;
}

Test(waits, one_with_a_timeout_keeps_it_and_runs_nothing)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.group = new_group();
	other.task.strand = new_strand(pool);
	assert_eq(in_job(pool, wait_with_timeouts, pool), 0);
	assert_ok(group_status(spy.task.group));
	assert_ok(quay_group_destroy(spy.task.group));
	assert_ok(quay_strand_destroy(other.task.strand));
	destroy(pool);
}

/* Enough to span several pages of slots. Every third is a stranger, and every seventh is cancelled. */
static struct spy line[2000];

static int submit_line(struct quay_pool *pool, size_t begin, size_t end)
{
	int error = 0;

	for (size_t i = begin; i < end; i++) {
		line[i].task.group = i % 3 ? spy.task.group : NULL;
		error |= quay_task_submit(pool, waited(&line[i]));
	}
	return error;
}

static int add_to_line_and_wait(void *pool)
{
	gate_wait(&gate);

	int error = submit_line(pool, COUNT_OF(line) / 2, COUNT_OF(line));

	for (size_t i = 0; i < COUNT_OF(line); i += 7)
		error |= quay_task_cancel(&line[i].task);
	if (error || call_group_wait(spy.task.group) != -ECANCELED)
		return -1;
	for (int i = 0, order = 0; i < (int)COUNT_OF(line); i++)
		if (i % 3 && i % 7 ? line[i].runs != 1 || line[i].run_order != order++ : line[i].runs)
			return i + 1;
	return 0;
}

Test(waits, a_group_wait_on_one_thread_runs_the_oldest_first_whoever_submitted_it)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct errand waiter = { .run = add_to_line_and_wait, .arg = pool };

	spy.task.group = new_group();
	assert_ok(quay_submit(pool, errand_job, &waiter));
	await_eq(gate_arrived(&gate), 1);
	assert_ok(submit_line(pool, 0, COUNT_OF(line) / 2));
	gate_open(&gate);
	assert_ok(errand_result(&waiter));
	destroy(pool);
	assert_ok(quay_group_destroy(spy.task.group));
}

static void run_other_inside(struct quay_task *task)
{
	int error = quay_task_submit(quay_current_pool(), &other.task) || call_task_wait(&other.task);

	((struct spy *)task)->status = error ? -1 : quay_interrupted();
}

static void note_interrupt_after_gate(struct quay_task *task)
{
	spy_run(task);
	other.status = quay_interrupted();
}

static void cancel_one_of_a_nest(struct spy *victim)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.run = run_other_inside;
	other.task.run = note_interrupt_after_gate;
	other.gate = &gate;
	assert_ok(quay_task_submit(pool, &spy.task));
	await_eq(gate_arrived(&gate), 1);
	assert_eq(quay_task_cancel(&victim->task), -EBUSY);
	gate_open(&gate);
	destroy(pool);
	assert_eq(spy.status, victim == &spy);
	assert_eq(other.status, victim == &other);
}

Test(waits, cancelling_the_inner_task_leaves_the_outer_alone)
{
	cancel_one_of_a_nest(&other);
}

Test(waits, and_the_other_way_round)
{
	cancel_one_of_a_nest(&spy);
}

static int keep_an_interrupt_across_a_wait(void *pool)
{
	other.task.run = note_interrupt_after_gate;
	if (quay_pool_interrupt(pool, quay_current_thread()) || quay_task_submit(pool, &other.task))
		return -1;
	return call_task_wait(&other.task) ? -1 : quay_interrupted();
}

Test(waits, a_jobs_interrupt_outlasts_the_task_that_it_runs)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_eq(in_job(pool, keep_an_interrupt_across_a_wait, pool), true);
	assert_eq(other.status, false);
	destroy(pool);
}
