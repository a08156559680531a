/* What goes ahead of the backlog, and that the backlog does not starve for it. */
#include "spy.h"

SUITE(urgent);

static struct gate gate, other_gate;
static struct spy backlog[500], spy;
static atomic_int backlog_runs, runs_before = -1;

static void count_run(struct quay_task *task)
{
	(void)task;
	backlog_runs++;
}

static void note_place(struct quay_task *task)
{
	(void)task;
	runs_before = backlog_runs;
}

static void note_place_of_done(struct quay_task *task, int status)
{
	note_place(task);
	spy_done(task, status);
}

static void submit_backlog(struct quay_pool *pool)
{
	for (size_t i = 0; i < COUNT_OF(backlog); i++) {
		backlog[i].task.run = backlog[i].task.run ? backlog[i].task.run : count_run;
		assert_ok(quay_task_submit(pool, &backlog[i].task));
	}
}

/* It is full, too. */
static struct quay_pool *pool_with_backlog(size_t more_room)
{
	struct quay_pool *pool = held_pool(bounded(1, COUNT_OF(backlog) + more_room), &gate);

	submit_backlog(pool);
	spy.task.run = note_place;
	return pool;
}

static void assert_goes_after(struct quay_pool *pool, int runs)
{
	await_timers_due(pool);
	gate_open(&gate);
	drain(pool);
	assert_eq(runs_before, runs);
	assert_eq(backlog_runs, COUNT_OF(backlog));
	assert_ok(quay_strand_destroy(spy.task.strand));
	destroy(pool);
}

Test(urgent, an_ordinary_task_keeps_its_place)
{
	struct quay_pool *pool = pool_with_backlog(1);

	assert_ok(quay_task_submit(pool, &spy.task));
	assert_goes_after(pool, COUNT_OF(backlog));
}

Test(urgent, a_due_timer_goes_first)
{
	struct quay_pool *pool = pool_with_backlog(0);

	assert_ok(quay_task_schedule(pool, &spy.task, QUAY_US(100), 0));
	assert_goes_after(pool, 0);
}

Test(urgent, so_does_one_on_a_strand)
{
	struct quay_pool *pool = pool_with_backlog(0);

	spy.task.strand = new_strand(pool);
	assert_ok(quay_task_schedule(pool, &spy.task, QUAY_US(100), 0));
	assert_goes_after(pool, 0);
}

Test(urgent, so_does_the_done_of_a_cancelled_task)
{
	struct quay_pool *pool = pool_with_backlog(1);

	spy.task.done = note_place_of_done;
	assert_ok(quay_task_submit(pool, &spy.task));
	assert_ok(quay_task_cancel(&spy.task));
	assert_goes_after(pool, 0);
	assert_eq(spy.status, -ECANCELED);
}

Test(urgent, so_does_the_done_of_a_cancelled_task_on_a_strand)
{
	struct quay_pool *pool = pool_with_backlog(1);

	spy.task.done = note_place_of_done;
	spy.task.strand = new_strand(pool);
	assert_ok(quay_task_submit(pool, &spy.task));
	assert_ok(quay_task_cancel(&spy.task));
	assert_goes_after(pool, 0);
}

Test(urgent, so_does_the_done_of_a_shed_task)
{
	struct quay_pool *pool = pool_with_backlog(1);

	spy.task.done = note_place_of_done;
	spy.task.deadline = quay_now();
	assert_ok(quay_task_submit(pool, &spy.task));
	await_eq(stats(pool).cancelled, 1);
	assert_goes_after(pool, 0);
	assert_eq(spy.status, -ETIMEDOUT);
}

static void count_at_gate(struct quay_task *task)
{
	gate_wait(&other_gate);
	count_run(task);
}

Test(urgent, a_timer_breaks_into_a_run_of_one_groups_tasks)
{
	struct quay_group *group = new_group();

	for (size_t i = 0; i < COUNT_OF(backlog); i++)
		backlog[i].task =
		        (struct quay_task){ .run = i == 9 ? count_at_gate : count_run, .group = group };

	struct quay_pool *pool = pool_with_backlog(0);

	gate_open(&gate);
	await_eq(gate_arrived(&other_gate), 1);
	assert_ok(quay_task_schedule(pool, &spy.task, 0, 0));
	await_timers_due(pool);
	gate_open(&other_gate);
	assert_goes_after(pool, 10);
	assert_ok(quay_group_destroy(group));
}

static void take_a_while(struct quay_task *task)
{
	spy_run(task);
	nap(QUAY_US(20));
}

static void assert_backlog_passes_timers(int threads, bool on_strand)
{
	static struct spy timers[200];
	struct quay_pool *pool = create(sized(threads, threads));
	struct quay_strand *strand = on_strand ? new_strand(pool) : NULL;

	for (size_t i = 0; i < COUNT_OF(timers); i++) {
		timers[i].task = (struct quay_task){ .run = take_a_while, .strand = strand };
		assert_ok(quay_task_schedule(pool, &timers[i].task, 0, 1));
	}
	await(timers[COUNT_OF(timers) - 1].runs);
	submit_many(pool, 20, tick, &backlog_runs);
	await_eq(backlog_runs, 20);
	for (size_t i = 0; i < COUNT_OF(timers); i++)
		await(timers[i].runs >= 2);
	destroy(pool);
	assert_ok(quay_strand_destroy(strand));
}

Test(urgent, a_flood_of_due_timers_starves_no_job_and_none_of_its_own)
{
	assert_backlog_passes_timers(1, false);
}

Test(urgent, nor_on_two_threads)
{
	assert_backlog_passes_timers(2, false);
}

Test(urgent, nor_on_a_strand)
{
	assert_backlog_passes_timers(1, true);
}
