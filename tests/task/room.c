/* A task gives its room back the moment that it is cancelled, run by its waiter or past its deadline. */
#include <stdlib.h>

#include "spy.h"

SUITE(room);

#define ROOM 6

enum {
	IN_GROUP = 1,
	ON_STRAND = 2,
	WITH_DONE = 4,
	KINDS = 8
};

static struct gate gate;
static struct spy spies[KINDS][ROOM];
static struct quay_group *group;
static struct quay_strand *strand;

static struct quay_pool *pool_with_room(int threads_held)
{
	struct quay_pool *pool = create(bounded(2, ROOM));

	hold(pool, &gate, threads_held);
	group = new_group();
	strand = new_strand(pool);
	return pool;
}

static struct quay_task *of_kind(struct spy *spy, int kind)
{
	spy->task.group = kind & IN_GROUP ? group : NULL;
	spy->task.strand = kind & ON_STRAND ? strand : NULL;
	return kind & WITH_DONE ? called_back(spy) : waited(spy);
}

static void fill_with(struct quay_pool *pool, int kind)
{
	for (int i = 0; i < ROOM; i++)
		assert_ok(quay_task_submit(pool, of_kind(&spies[kind][i], kind)));
}

static void finish(struct quay_pool *pool)
{
	gate_open(&gate);
	drain(pool);
	assert_eq(stats(pool).submitted, stats(pool).completed + stats(pool).cancelled);
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_strand_destroy(strand));
	destroy(pool);
}

static void assert_dropped(int kind, int status)
{
	for (struct spy *spy = spies[kind]; spy < spies[kind] + ROOM; spy++) {
		assert_eq(kind & WITH_DONE ? done_status(spy) : task_status(&spy->task), status);
		assert_eq(spy->runs, 0);
	}
}

Test(room, each_cancel_frees_exactly_one_place)
{
	static const int order[ROOM] = { 2, 5, 0, 3, 1, 4 };
	struct quay_pool *pool = pool_with_room(2);

	for (int kind = 0; kind < KINDS; kind++) {
		fill_with(pool, kind);
		for (int i = 0; i < ROOM; i++) {
			assert_eq(free_room(pool), i);
			assert_ok(quay_task_cancel(&spies[kind][order[i]].task));
			quay_task_cancel(&spies[kind][order[i]].task);
			assert_eq(stats(pool).queued, ROOM - i - 1);
		}
	}
	assert_eq(free_room(pool), ROOM);
	finish(pool);
	for (int kind = 0; kind < KINDS; kind++)
		assert_dropped(kind, -ECANCELED);
}

Test(room, a_groups_cancel_frees_it_all)
{
	struct quay_pool *pool = pool_with_room(2);

	for (int kind = IN_GROUP; kind < KINDS; kind += 2) {
		fill_with(pool, kind);
		assert_eq(free_room(pool), 0);
		assert_ok(quay_group_cancel(group));
		assert_eq(free_room(pool), ROOM);
	}
	finish(pool);
	for (int kind = IN_GROUP; kind < KINDS; kind += 2)
		assert_dropped(kind, -ECANCELED);
}

Test(room, a_deadline_frees_it)
{
	struct quay_pool *pool = pool_with_room(2);

	for (int kind = 0; kind < KINDS; kind++) {
		for (int i = 0; i < ROOM; i++)
			spies[kind][i].task.deadline = quay_now() + QUAY_MS(1);
		fill_with(pool, kind);
		await_eq(free_room(pool), ROOM);
	}
	finish(pool);
	for (int kind = 0; kind < KINDS; kind++)
		assert_dropped(kind, -ETIMEDOUT);
}

/* The waiter never returns to the queue, so nobody passes the places of the tasks that it has run. */
static int fill_and_wait_again_and_again(void *pool)
{
	static struct spy extra;

	for (int round = 0; round < 4000; round++) {
		int kind = round / 1000, error = 0;

		for (int i = 0; i < ROOM; i++)
			error |= quay_task_submit(pool, of_kind(&spies[kind][i], kind));
		if (error || quay_task_submit(pool, waited(&extra)) != -EAGAIN)
			return round + 1;
		for (int i = 0; i < ROOM; i++)
			error |= kind & IN_GROUP ? call_group_wait(group) : call_task_wait(&spies[kind][i]);
		if (error)
			return error;
	}
	return 0;
}

Test(room, a_waiter_frees_that_of_the_tasks_that_it_runs)
{
	struct quay_pool *pool = pool_with_room(1);

	assert_ok(in_job(pool, fill_and_wait_again_and_again, pool));
	for (int kind = 0; kind < WITH_DONE; kind++)
		for (int i = 0; i < ROOM; i++)
			assert_eq(spies[kind][i].runs, 1000);
	finish(pool);
}

static int keep_the_pool_full(void *pool)
{
	int error = 0;

	for (int i = 0; i < 50000 + ROOM && !error; i++) {
		struct spy *spy = &spies[0][i % ROOM];

		if (i >= ROOM)
			error = call_task_wait(spy);
		if (i < 50000 && !error)
			error = quay_task_submit(pool, waited(spy));
	}
	return error;
}

Test(room, also_when_newer_tasks_are_always_queued_behind_them)
{
	struct quay_pool *pool = pool_with_room(1);

	assert_ok(in_job(pool, keep_the_pool_full, pool));
	finish(pool);
}

Test(room, but_dropped_tasks_that_wait_for_a_worker_have_a_limit)
{
	enum {
		LIMIT = ROOM + 131072
	};
	struct quay_pool *pool = pool_with_room(2);
	struct spy *many = calloc(LIMIT + 1, sizeof(*many));

	for (int i = 0; i < LIMIT; i++) {
		assert_ok(quay_task_submit(pool, called_back(&many[i])));
		assert_ok(quay_task_cancel(&many[i].task));
	}
	assert_eq(quay_task_submit(pool, called_back(&many[LIMIT])), -ENOMEM);
	gate_open(&gate);
	drain(pool);
	assert_ok(quay_task_submit(pool, &many[LIMIT].task));
	destroy(pool);
	assert_eq(many[LIMIT - 1].dones + many[LIMIT].dones, 2);
	free(many);
}
