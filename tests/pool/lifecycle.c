/* Starting, draining, stopping and joining. */
#include "support.h"

SUITE(lifecycle);

static struct gate gate;
static atomic_int ran;

static struct quay_pool *unstarted(int min_threads, int max_threads)
{
	struct quay_config config = sized(min_threads, max_threads);

	config.manual_start = true;
	return create(config);
}

static void assert_refuses_work(struct quay_pool *pool)
{
	struct quay_job job = { tick, &ran };
	struct quay_lease *lease;

	assert_eq(quay_submit(pool, tick, &ran), -ESHUTDOWN);
	assert_eq(quay_submit_wait(pool, tick, &ran, PATIENCE), -ESHUTDOWN);
	assert_eq(quay_submit_batch(pool, &job, 1), -ESHUTDOWN);
	assert_eq(quay_try_execute(pool, tick, &ran), -ESHUTDOWN);
	assert_eq(quay_lease_acquire(pool, "test", 1, PATIENCE, &lease), -ESHUTDOWN);
}

static void assert_threadless(struct quay_pool *pool, enum quay_state state)
{
	assert_eq(quay_pool_state(pool), state);
	assert_eq(stats(pool).threads, 0);
	await_eq(new_thread_count(), 0);
	assert_refuses_work(pool);
}

Test(lifecycle, manual_start_leaves_the_pool_stopped)
{
	struct quay_pool *pool = unstarted(2, 4);

	assert_threadless(pool, QUAY_STOPPED);
	assert_ok(quay_pool_drain(pool, 0));
	assert_ok(quay_pool_stop(pool, 0));
	assert_ok(quay_pool_abort(pool, 0));
	assert_ok(quay_pool_start(pool));
	assert_ok(quay_pool_start(pool));
	assert_eq(quay_pool_state(pool), QUAY_STARTED);
	assert_eq(stats(pool).threads_started, 2);
	destroy(pool);
	assert_eq(ticks(&ran), 0);
}

Test(lifecycle, a_pool_restarts_after_a_stop_or_an_abort)
{
	struct quay_pool *pool = create(sized(2, 4));

	for (int round = 1; round <= 10; round++) {
		assert_jobs_meet(pool, 4);
		assert_ok(round % 2 ? call_stop(pool) : call_abort(pool));
		assert_threadless(pool, QUAY_STOPPED);
		assert_eq(stats(pool).completed, 4 * round);
		assert_ok(quay_pool_start(pool));
		assert_eq(stats(pool).threads, 2);
	}
	destroy(pool);
}

static int refuse_the_third_thread(enum call call)
{
	return call == CALL_THREAD && seam_calls(CALL_THREAD) >= 3 ? EAGAIN : 0;
}

Test(lifecycle, a_failed_start_leaves_no_thread_and_the_next_works)
{
	struct quay_pool *pool = unstarted(4, 4);

	seam_intercept(refuse_the_third_thread);
	assert_eq(quay_pool_start(pool), -EAGAIN);
	assert_threadless(pool, QUAY_FAILED);
	seam_intercept(NULL);
	assert_ok(quay_pool_start(pool));
	assert_jobs_meet(pool, 4);
	destroy(pool);
}

static int refuse_threads_once_released(enum call call)
{
	if (call == CALL_THREAD)
		gate_wait(&gate);
	return refuse_threads(call);
}

Test(lifecycle, those_who_meet_a_start_under_way_wait_for_its_outcome)
{
	struct quay_pool *pool = unstarted(2, 2);
	struct errand starters[2];

	seam_intercept(refuse_threads_once_released);
	errand_start(&starters[0], call_start, pool);
	await_eq(gate_arrived(&gate), 1);
	assert_eq(quay_pool_state(pool), QUAY_STARTING);
	assert_refuses_work(pool);
	assert_eq(quay_pool_stop(pool, QUAY_MS(1)), -ETIMEDOUT);
	errand_start(&starters[1], call_start, pool);
	await_blocked(&starters[1]);
	gate_open(&gate);
	assert_eq(errand_join(&starters[0]), -EAGAIN);
	assert_eq(errand_join(&starters[1]), -EAGAIN);
	destroy(pool);
}

static int start_and_count(void *pool)
{
	struct quay_stats now = { 0 };

	return quay_pool_start(pool) || quay_pool_stats(pool, &now) || quay_pool_state(pool) != QUAY_STARTED
	               ? -1
	               : now.threads;
}

static int stop_and_count(void *pool)
{
	return call_stop(pool) || quay_pool_state(pool) != QUAY_STOPPED ? -1 : ticks(&ran);
}

Test(lifecycle, two_threads_that_start_or_stop_both_see_it_done)
{
	struct quay_pool *pool = unstarted(4, 4);
	struct errand rival;

	for (int round = 1; round <= 20; round++) {
		errand_start(&rival, start_and_count, pool);
		assert_eq(start_and_count(pool), 4);
		assert_eq(errand_join(&rival), 4);
		submit_many(pool, 1000, tick, &ran);
		errand_start(&rival, stop_and_count, pool);
		assert_eq(stop_and_count(pool), 1000 * round);
		assert_eq(errand_join(&rival), 1000 * round);
	}
	assert_eq(stats(pool).threads_started, 4 * 20);
	destroy(pool);
}

Test(lifecycle, drain_waits_for_running_and_queued_jobs_and_keeps_accepting)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct errand drainer;

	assert_ok(quay_pool_drain(pool, 0));
	hold(pool, &gate, 1);
	assert_eq(quay_pool_drain(pool, QUAY_MS(1)), -ETIMEDOUT);
	errand_start(&drainer, call_drain, pool);
	await_blocked(&drainer);
	submit_many(pool, 1000, tick, &ran);
	gate_open(&gate);
	assert_ok(errand_join(&drainer));
	assert_eq(ticks(&ran), 1000);
	assert_eq(quay_pool_state(pool), QUAY_STARTED);
	destroy(pool);
}

Test(lifecycle, a_stop_that_times_out_loses_nothing_and_ends_by_itself)
{
	struct quay_pool *pool = create(sized(2, 2));

	hold(pool, &gate, 2);
	submit_many(pool, 1000, tick, &ran);
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	assert_eq(quay_pool_stop(pool, QUAY_MS(1)), -ETIMEDOUT);
	assert_eq(quay_pool_state(pool), QUAY_STOPPING);
	assert_refuses_work(pool);
	gate_open(&gate);
	await_eq(quay_pool_state(pool), QUAY_STOPPED);
	assert_eq(ticks(&ran), 1000);
	assert_threadless(pool, QUAY_STOPPED);
	assert_ok(quay_pool_join(pool, PATIENCE));
	destroy(pool);
}

static int submit_once_released(void *pool)
{
	gate_wait(&gate);
	return quay_interrupted() ? -EINTR : quay_submit(pool, tick, &ran);
}

Test(lifecycle, a_stop_runs_what_its_jobs_submit_and_interrupts_none)
{
	struct quay_pool *pool = create(sized(1, 2));
	struct errand parent = { .run = submit_once_released, .arg = pool };

	assert_ok(quay_submit(pool, errand_job, &parent));
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(quay_pool_join(pool, PATIENCE));
	assert_ok(errand_result(&parent));
	assert_eq(ticks(&ran), 1);
	destroy(pool);
}

Test(lifecycle, a_job_can_begin_a_stop_or_an_abort)
{
	struct quay_pool *pool = create(sized(2, 4));

	for (int round = 0; round < 2; round++) {
		assert_ok(quay_pool_start(pool));
		assert_eq(in_job(pool, round ? call_abort : call_stop, pool), -EINPROGRESS);
		assert_ok(quay_pool_join(pool, PATIENCE));
		assert_threadless(pool, QUAY_STOPPED);
	}
	destroy(pool);
}

static int stop_and_start(void *pool)
{
	return call_stop(pool) == -EINPROGRESS ? quay_pool_start(pool) : 0;
}

Test(lifecycle, a_job_cannot_wait_for_its_own_pool)
{
	struct quay_pool *pool = create(sized(2, 2));

	assert_eq(in_job(pool, call_drain, pool), -EDEADLK);
	assert_eq(in_job(pool, call_join, pool), -EDEADLK);
	assert_eq(in_job(pool, call_destroy, pool), -EDEADLK);
	assert_ok(in_job(pool, call_start, pool));
	assert_eq(quay_pool_state(pool), QUAY_STARTED);
	assert_eq(in_job(pool, stop_and_start, pool), -EDEADLK);
	destroy(pool);
}

Test(lifecycle, start_waits_for_a_stop_under_way)
{
	struct quay_pool *pool = create(sized(1, 2));
	struct errand starter;

	hold(pool, &gate, 1);
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	errand_start(&starter, call_start, pool);
	await_blocked(&starter);
	gate_open(&gate);
	assert_ok(errand_join(&starter));
	assert_jobs_meet(pool, 2);
	destroy(pool);
}

Test(lifecycle, join_blocks_until_somebody_stops_the_pool)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand joiners[2];

	assert_eq(quay_pool_join(pool, QUAY_MS(1)), -ETIMEDOUT);
	for (size_t i = 0; i < COUNT_OF(joiners); i++) {
		errand_start(&joiners[i], call_join, pool);
		await_blocked(&joiners[i]);
	}
	assert_ok(call_stop(pool));
	for (size_t i = 0; i < COUNT_OF(joiners); i++)
		assert_ok(errand_join(&joiners[i]));
	destroy(pool);
}

Test(lifecycle, destroy_waits_for_every_job_and_leaves_nothing)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct errand destroyer;

	hold(pool, &gate, 1);
	submit_many(pool, 1000, tick, &ran);
	errand_start(&destroyer, call_destroy, pool);
	await_blocked(&destroyer);
	gate_open(&gate);
	assert_ok(errand_join(&destroyer));
	assert_eq(ticks(&ran), 1000);
	assert_eq(seam_mapped_bytes(), 0);
	await_eq(new_thread_count(), 0);
}

static void submit_and_exit_once_released(void *pool)
{
	submit_once_released(pool);
	exit_thread(NULL);
}

Test(lifecycle, an_outsider_does_not_inherit_a_dead_workers_right_to_submit)
{
	static struct gate last;
	struct quay_pool *pool = create(sized(2, 2));

	hold(pool, &last, 1);
	assert_ok(quay_submit(pool, submit_and_exit_once_released, pool));
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	seam_intercept(refuse_threads);
	gate_open(&gate);
	/* The manager and the worker that is held. */
	await_eq(new_thread_count(), 2);
	assert_eq(on_a_new_thread(call_submit, pool), -ESHUTDOWN);
	gate_open(&last);
	destroy(pool);
}
