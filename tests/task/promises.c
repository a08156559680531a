/* The pool's promises about allocation, locks and stranding, for tasks. */
#include <stdlib.h>

#include "spy.h"

SUITE(promises);

#define CAPACITY 3000
#define MEGABYTE (1 << 20)

static struct gate gate;
static struct spy spies[CAPACITY];
static struct quay_task kinds[4];

static void make_kinds(struct quay_pool *pool)
{
	kinds[1].group = kinds[3].group = new_group();
	kinds[2].strand = kinds[3].strand = new_strand(pool);
	kinds[3].port = new_port();
	kinds[3].done = spy_done;
}

enum way {
	QUEUED,
	TIMED,
	TIMED_WITHOUT_GROUP
};

static void submit_all_kinds(struct quay_pool *pool, enum way way)
{
	for (size_t i = 0; i < CAPACITY; i++) {
		spies[i].task = kinds[i % COUNT_OF(kinds)];
		if (way == TIMED_WITHOUT_GROUP)
			spies[i].task.group = NULL;
		assert_ok(way != QUEUED ? quay_task_schedule(pool, waited(&spies[i]), QUAY_US(i % 100), 0)
		                        : quay_task_submit(pool, waited(&spies[i])));
	}
}

static void take_all_back(struct quay_pool *pool)
{
	for (size_t i = 0; i < CAPACITY; i++)
		assert_ok(spies[i].task.done ? port_status(&spies[i]) : task_status(&spies[i].task));
	for (size_t i = 0; i < CAPACITY; i++)
		spies[i].dones = 0;
	assert_ok(quay_group_wait(kinds[3].group, PATIENCE, NULL));
	drain(pool);
}

static uint64_t acquisitions(void)
{
	return seam_calls(CALL_ALLOCATE) + seam_calls(CALL_MAP) + seam_calls(CALL_THREAD);
}

Test(promises, a_fixed_pool_allocates_nothing_for_tasks_timers_or_samples)
{
	struct quay_config config = sized(3, 3);

	config.queue_capacity = config.max_queued = CAPACITY;
	config.record_latency = true;

	struct quay_pool *pool = held_pool(config, &gate);

	assert_ok(quay_pool_attach(pool));
	make_kinds(pool);

	uint64_t before = acquisitions();

	for (int round = 0; round < 6; round++) {
		submit_all_kinds(pool, round % 2 ? TIMED : QUEUED);
		gate_open(&gate);
		take_all_back(pool);
		submit_many(pool, CAPACITY, do_nothing, NULL);
		drain(pool);
	}
	assert_eq(acquisitions(), before);
	destroy(pool);
}

Test(promises, submit_makes_no_call_but_a_futex_wake)
{
	struct quay_pool *pool = create(sized(2, 2));
	uint64_t before[CALL_KINDS];

	assert_ok(quay_pool_attach(pool));
	make_kinds(pool);
	for (enum call call = 0; call < CALL_KINDS; call++)
		before[call] = seam_calls_here(call);
	submit_all_kinds(pool, QUEUED);
	for (enum call call = 0; call < CALL_KINDS; call++)
		if (call != CALL_WAKE)
			assert_eq(seam_calls_here(call), before[call]);
	take_all_back(pool);
	destroy(pool);
}

static atomic_int laps, enough;

static int churn(void *pool)
{
	static struct spy spy;

	for (int error = 0; !enough; laps++) {
		spy.task = kinds[laps % 3];
		error = laps % 2 ? quay_task_submit(pool, waited(&spy))
		                 : quay_task_schedule(pool, waited(&spy), AN_HOUR, 0);
		if (error)
			return error;
		quay_task_cancel(&spy.task);
		quay_group_wait(kinds[1].group, 0, NULL);
		quay_task_wait(&spy.task, PATIENCE, NULL);
	}
	return 0;
}

Test(promises, a_frozen_user_of_the_same_group_strand_and_timers_stalls_no_submit)
{
	struct quay_config config = sized(2, 2);
	struct errand churner;

	config.max_queued = 1 << 26;

	struct quay_pool *pool = create(config);

	make_kinds(pool);
	errand_start(&churner, churn, pool);
	for (int round = 0; round < 10; round++) {
		int before = laps;

		await(laps > before);
		freeze(errand_tid(&churner));
		/* A timer that joins a group takes its lock. */
		submit_all_kinds(pool, round % 2 ? TIMED_WITHOUT_GROUP : QUEUED);
		thaw();
		take_all_back(pool);
	}
	enough = true;
	assert_ok(errand_join(&churner));
	destroy(pool);
}

static void meet_others(struct quay_task *task)
{
	meet(task->user);
}

static int fork_a_meeting(void *pool)
{
	static struct meeting meeting = { .parties = 6 };
	int error = 0;

	/* The first round leaves empty slots in the queue, which the meeting's tasks fill again. */
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < meeting.parties; i++) {
			spies[i].task = (struct quay_task){ .run = round ? meet_others : spy_run,
				                            .user = &meeting,
				                            .group = kinds[1].group };
			error |= quay_task_submit(pool, &spies[i].task);
		}
		error |= call_group_wait(kinds[1].group);
	}
	return error;
}

Test(promises, tasks_that_a_job_forks_are_not_stranded_behind_it)
{
	struct quay_pool *pool = create(sized(1, 6));

	make_kinds(pool);
	assert_ok(in_job(pool, fork_a_meeting, pool));
	destroy(pool);
}

static void run_nothing(struct quay_task *task)
{
	(void)task;
}

Test(promises, a_backlogs_memory_is_given_back_and_running_out_loses_nothing)
{
	const size_t most = 400000;
	struct quay_pool *pool = held_pool(sized(2, 2), &gate);
	struct quay_task *tasks = calloc(most, sizeof(*tasks));
	size_t before = seam_resident_bytes(), accepted = 0;
	int error = 0;

	for (; !error && accepted < most; accepted += !error) {
		if (accepted == most / 4)
			seam_intercept(refuse_memory);
		tasks[accepted].run = run_nothing;
		error = quay_task_submit(pool, &tasks[accepted]);
	}
	seam_intercept(NULL);
	assert_eq(error, -ENOMEM);

	size_t backlog = seam_resident_bytes() - before;

	assert_le(2 * MEGABYTE, backlog);
	gate_open(&gate);
	drain(pool);
	assert_eq(stats(pool).completed, 2 + accepted);
	/* The slots for `queue_capacity` tasks stay, and so does a header for each page of the rest. */
	await(seam_resident_bytes() < before + MEGABYTE / 2 + backlog / 32);
	destroy(pool);
	free(tasks);
}
