/* A job that blocks does not count against `parallelism`, whether or not it says so. */
#include "support.h"

SUITE(blocking);

static struct gate gate;
static atomic_int ran, naps;

static void say_so_and_wait(void *arg)
{
	quay_will_block();
	gate_wait(arg);
}

static void sleep_until_interrupted(void *unused)
{
	(void)unused;
	quay_sleep(QUAY_FOREVER);
}

/* So many that, if they were taken for computations, the last would never be let in. */
Test(blocking, a_crowd_of_blocked_jobs_shares_one_permit)
{
	static const quay_fn jobs[] = { gate_wait, say_so_and_wait };

	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		struct quay_pool *pool = create(limited(0, 101, 1));

		submit_many(pool, 100, jobs[i], &gate);
		assert_ok(quay_submit(pool, tick, &ran));
		await_eq(ticks(&ran), i + 1);
		gate_release(&gate, 100);
		destroy(pool);
	}
}

static int count_naps(enum call call)
{
	if (call == CALL_TIMEOUT && quay_current_pool())
		tick(&naps);
	return 0;
}

/* The standby would have to nap to find out for itself. */
static void assert_needs_no_standby(quay_fn job)
{
	struct quay_config config = limited(6, 6, 1);

	config.idle = QUAY_IDLE_PARK;

	struct quay_pool *pool = create(config);

	await_all_asleep();
	seam_intercept(count_naps);
	for (int jobs = 1; jobs <= 6; jobs++) {
		assert_ok(quay_submit(pool, job, &gate));
		await_eq(threads_in_state(pool, "running"), jobs);
		await_all_asleep();
	}
	assert_eq(ticks(&naps), 0);
	gate_open(&gate);
	assert_ok(call_abort(pool));
	destroy(pool);
}

Test(blocking, the_hint_frees_the_permit_at_once)
{
	assert_needs_no_standby(say_so_and_wait);
}

Test(blocking, a_sleep_gives_the_hint_itself)
{
	assert_needs_no_standby(sleep_until_interrupted);
}

static int wakes_for_a_hint(void *unused)
{
	(void)unused;
	uint64_t before = seam_calls_here(CALL_WAKE);

	errno = EDOM;
	quay_will_block();
	return errno == EDOM ? (int)(seam_calls_here(CALL_WAKE) - before) : -1;
}

static int wakes_for_a_second_hint(void *unused)
{
	gate_wait(&gate);
	quay_will_block();
	nap(GLANCE);
	return wakes_for_a_hint(unused);
}

/* A job waits for a thread that cannot be had, so a hint that did anything would wake the manager. */
static void leave_a_job_waiting(struct quay_pool *pool)
{
	seam_intercept(refuse_threads);
	assert_ok(quay_submit(pool, tick, &ran));
	await(stats(pool).spawn_failures);
}

Test(blocking, the_hint_does_nothing_outside_a_job)
{
	assert_eq(wakes_for_a_hint(NULL), 0);

	struct quay_pool *pool = create(sized(0, 4));

	leave_a_job_waiting(pool);
	assert_eq(wakes_for_a_hint(NULL), 0);
	seam_intercept(NULL);
	destroy(pool);
}

Test(blocking, the_hint_does_nothing_in_a_leased_job)
{
	struct quay_pool *pool = create(sized(0, 4));
	struct quay_lease *lease = acquire(pool, 1);
	struct errand job = { .run = wakes_for_a_hint };

	leave_a_job_waiting(pool);
	assert_ok(quay_lease_run(lease, errand_job, &job));
	assert_eq(errand_result(&job), 0);
	seam_intercept(NULL);
	destroy(pool);
}

Test(blocking, a_second_hint_does_nothing)
{
	struct quay_pool *pool = create(sized(0, 4));
	struct errand job = { .run = wakes_for_a_second_hint };

	assert_ok(quay_submit(pool, errand_job, &job));
	await_eq(gate_arrived(&gate), 1);
	leave_a_job_waiting(pool);
	gate_open(&gate);
	assert_eq(errand_result(&job), 0);
	seam_intercept(NULL);
	destroy(pool);
}

static void hint(void *unused)
{
	(void)unused;
	quay_will_block();
}

static void hint_in_a_hook(int thread_id, void *user)
{
	(void)thread_id;
	hint(user);
}

static void hint_and_exit(void *unused)
{
	hint(unused);
	exit_thread(unused);
}

Test(blocking, idle_hints_neither_lose_nor_make_permits)
{
	struct quay_config config = limited(8, 8, 1);

	config.on_thread_start = config.on_thread_exit = hint_in_a_hook;

	struct quay_pool *pool = create(config);

	submit_many(pool, 1000, hint, NULL);
	submit_many(pool, 8, hint_and_exit, NULL);
	drain(pool);
	assert_jobs_meet(pool, 8);
	await_eq(most_at_once(pool), 1);
	destroy(pool);
}

Test(blocking, the_hint_makes_no_room_in_a_full_pool)
{
	struct quay_config config = limited(0, 3, 1);

	config.max_queued = 2;
	config.on_cancel = ledger_cancel;

	struct quay_pool *pool = create(config);

	assert_eq(fill(pool, say_so_and_wait, &gate), 5);
	await_eq(gate_arrived(&gate), 3);
	assert_eq(call_submit(pool), -EAGAIN);
	assert_ok(resize(pool, 0, 4));
	await_eq(gate_arrived(&gate), 4);
	assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
	assert_eq(stats(pool).cancelled, 1);
	gate_open(&gate);
	destroy(pool);
}
