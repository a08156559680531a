/* pthread_exit() in `run` and in `done`, and fork() beside tasks in flight. */
#include "spy.h"

SUITE(process);

static struct gate gate;
static struct spy spy, other;

static void run_and_exit(struct quay_task *task)
{
	spy_run(task);
	exit_thread(NULL);
}

static void done_and_exit(struct quay_task *task, int status)
{
	spy_done(task, status);
	exit_thread(NULL);
}

enum {
	IN_GROUP = 1,
	ON_STRAND = 2,
	TIMED = 4,
	KINDS = 8
};

/* The second of four tasks ends its thread. All are queued before the first runs. */
static void assert_all_come_back(struct quay_task exiting, bool is_cancelled)
{
	for (int kind = 0; kind < KINDS; kind++) {
		struct gate held = { 0 };
		struct spy line[4] = { [1].task = exiting };
		struct quay_pool *pool = held_pool(bounded(1, COUNT_OF(line)), &held);
		struct quay_group *group = kind & IN_GROUP ? new_group() : NULL;
		struct quay_strand *strand = kind & ON_STRAND ? new_strand(pool) : NULL;

		for (size_t i = 0; i < COUNT_OF(line); i++) {
			line[i].task.group = group;
			line[i].task.strand = strand;
			assert_ok(kind & TIMED ? quay_task_schedule(pool, waited(&line[i]), 0, 0)
			                       : quay_task_submit(pool, waited(&line[i])));
		}
		if (is_cancelled)
			assert_ok(quay_task_cancel(&line[1].task));
		gate_open(&held);
		for (size_t i = 0; i < COUNT_OF(line); i++) {
			bool is_dropped = i == 1 && is_cancelled;

			assert_eq(line[i].task.done ? done_status(&line[i]) : task_status(&line[i].task),
			          is_dropped ? -ECANCELED : 0);
			assert_eq(line[i].runs, !is_dropped);
		}
		if (group)
			assert_eq(group_status(group), is_cancelled ? -ECANCELED : 0);
		drain(pool);
		assert_eq(stats(pool).completed, 1 + COUNT_OF(line) - is_cancelled);
		assert_eq(stats(pool).cancelled, is_cancelled);
		assert_ok(quay_group_destroy(group));
		assert_ok(quay_strand_destroy(strand));

		struct gate again = { 0 };

		hold(pool, &again, 1);
		assert_eq(free_room(pool), COUNT_OF(line));
		gate_open(&again);
		destroy(pool);
		assert_eq(line[1].dones, exiting.done != NULL);
	}
}

Test(process, an_exit_in_run_loses_no_task_and_no_room)
{
	assert_all_come_back((struct quay_task){ .run = run_and_exit }, false);
}

Test(process, done_is_still_called_after_it)
{
	assert_all_come_back((struct quay_task){ .run = run_and_exit, .done = spy_done }, false);
}

Test(process, an_exit_in_done_loses_nothing)
{
	assert_all_come_back((struct quay_task){ .done = done_and_exit }, false);
}

Test(process, nor_does_one_in_the_done_of_a_cancelled_task)
{
	assert_all_come_back((struct quay_task){ .done = done_and_exit }, true);
}

Test(process, a_periodic_task_outlives_its_threads)
{
	struct quay_pool *pool = create(sized(1, 1));

	spy.task.run = run_and_exit;
	assert_ok(quay_task_schedule(pool, called_back(&spy), 0, QUAY_US(100)));
	await(spy.runs >= 3);
	destroy(pool);
	assert_eq(spy.dones, 1);
	assert_eq(spy.status, -ECANCELED);
}

static void run_other_inside(struct quay_task *task)
{
	spy_run(task);
	if (quay_task_submit(quay_current_pool(), &other.task) == 0)
		call_task_wait(&other.task);
}

Test(process, an_exit_in_a_nested_task_gives_back_its_waiter_too)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = new_group();

	spy.task = (struct quay_task){ .run = run_other_inside, .group = group, .strand = new_strand(pool) };
	other.task = (struct quay_task){ .run = run_and_exit, .group = group, .strand = new_strand(pool) };
	for (int round = 1; round <= 2; round++) {
		assert_ok(quay_task_submit(pool, &spy.task));
		assert_ok(group_status(group));
		drain(pool);
		assert_eq(other.runs, round);
		assert_eq(stats(pool).completed, 2 * round);
		assert_eq(stats(pool).queued, 0);
	}
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_strand_destroy(spy.task.strand));
	assert_ok(quay_strand_destroy(other.task.strand));
	destroy(pool);
}

static void *dispatch(void *port)
{
	quay_port_dispatch(port);
	return NULL;
}

Test(process, an_exit_in_a_dispatch_leaves_the_rest_for_the_next)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct quay_group *group = spy.task.group = other.task.group = new_group();
	struct quay_port *port = spy.task.port = other.task.port = new_port();
	pthread_t thread;

	spy.task.done = done_and_exit;
	assert_ok(quay_task_submit(pool, waited(&spy)));
	assert_ok(quay_task_submit(pool, called_back(&other)));
	destroy(pool);
	assert_ok(pthread_create(&thread, NULL, dispatch, port));
	assert_ok(pthread_join(thread, NULL));
	assert_eq(other.dones, 0);
	assert_ok(port_status(&other));
	assert_eq(spy.dones, 1);
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_port_destroy(port));
}

static void count_range(size_t begin, size_t end, void *counter)
{
	*(atomic_int *)counter += (int)(end - begin);
}

static struct spy queued;

/* 0, or the number of the first call that was not refused. */
static int use_what_was_inherited(void *pool)
{
	struct quay_group *group = spy.task.group;
	struct quay_strand *strand;
	atomic_int covered = 0;
	const int results[] = {
		quay_task_submit(pool, waited(&other)),
		quay_task_submit_wait(pool, &other.task, PATIENCE),
		quay_task_schedule(pool, &other.task, 0, 0),
		quay_task_submit_after(pool, &other.task, group),
		quay_parallel_for(pool, 1, 0, count_range, &covered),
		quay_task_reschedule(&spy.task, 0),
		quay_task_cancel(&spy.task),
		quay_task_cancel(&queued.task),
		call_task_wait(&spy.task),
		call_task_wait(&queued.task),
		call_group_wait(group),
		quay_group_cancel(group),
		quay_group_fail(group, -EIO),
		quay_group_destroy(group),
		quay_strand_create(pool, &strand),
		quay_strand_destroy(spy.task.strand),
		quay_port_fd(spy.task.port),
		quay_port_dispatch(spy.task.port),
		quay_port_destroy(spy.task.port),
	};

	for (size_t i = 0; i < COUNT_OF(results); i++)
		if (results[i] != -ECHILD)
			return (int)i + 1;
	return covered ? -1 : 0;
}

static void fork_beside_tasks(int (*in_child)(void *pool))
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);

	spy.task = (struct quay_task){ .group = new_group(), .strand = new_strand(pool), .port = new_port() };
	assert_ok(quay_task_schedule(pool, waited(&spy), AN_HOUR, 0));
	assert_ok(quay_task_submit(pool, waited(&queued)));
	await_all_asleep();
	assert_ok(child_join(child_start(in_child, pool)));
	gate_open(&gate);
	destroy(pool);
	assert_eq(task_status(&spy.task), -ECANCELED);
	assert_ok(task_status(&queued.task));
}

Test(process, a_forked_child_is_refused_all_that_it_has_inherited)
{
	fork_beside_tasks(use_what_was_inherited);
}

static int use_new_tasks(void *inherited)
{
	struct quay_config config = sized(1, 1);
	struct quay_pool *pool;
	atomic_int covered = 0;

	(void)inherited;
	return quay_pool_create(&config, &pool) || quay_group_create(&other.task.group) ||
	       quay_task_submit_after(pool, waited(&other), spy.task.group) != -ECHILD ||
	       quay_task_schedule(pool, &other.task, AN_HOUR, 0) || quay_group_fail(other.task.group, -EIO) ||
	       call_group_wait(other.task.group) != -EIO || quay_task_submit(pool, &other.task) ||
	       call_task_wait(&other.task) || quay_parallel_for(pool, 10, 0, count_range, &covered) ||
	       covered != 10 || quay_group_destroy(other.task.group) || quay_pool_destroy(pool);
}

Test(process, it_can_use_a_pool_and_groups_of_its_own)
{
#ifdef UNDER_TSAN
	skip_test("ThreadSanitizer takes a thread on a stack of the parent's for a duplicate");
#endif
	fork_beside_tasks(use_new_tasks);
}
