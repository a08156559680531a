/* Surplus threads retire after idle_timeout, at the pace allowed, and never below the minimum. */
#include "support.h"

SUITE(shrinking);

static struct gate gate;

static struct quay_config impatient(int min_threads, int max_threads)
{
	struct quay_config config = sized(min_threads, max_threads);

	config.idle_timeout = SHORT_IDLE;
	return config;
}

Test(shrinking, reaches_zero_but_not_before_the_timeout)
{
	struct quay_pool *pool = create(impatient(0, 10));

	assert_eq(stats(pool).threads, 0);
	hold(pool, &gate, 1);

	uint64_t released = quay_now();

	gate_open(&gate);
	await_eq(stats(pool).threads, 0);
	assert_le(SHORT_IDLE, quay_now() - released);
	await_eq(stats(pool).threads_retired, 1);
	await_eq(new_thread_count(), 1);
	destroy(pool);
}

Test(shrinking, never_happens_with_an_endless_timeout)
{
	struct quay_config config = sized(0, 4);

	config.idle_timeout = QUAY_FOREVER;

	struct quay_pool *pool = create(config);

	assert_jobs_meet(pool, 4);
	assert_stays(stats(pool).threads, 4);
	destroy(pool);
}

static int threads_checking_the_pace(struct quay_pool *pool, uint64_t released, uint64_t period)
{
	int threads = stats(pool).threads;

	assert_le(10 - threads, 3 * ((quay_now() - released) / period));
	return threads;
}

Test(shrinking, keeps_to_max_evict_count)
{
	struct quay_config config = sized(2, 10);

	config.idle_timeout = 3 * SHORT_IDLE;
	config.max_evict_count = 3;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 10);

	uint64_t released = quay_now();

	gate_open(&gate);
	await_eq(threads_checking_the_pace(pool, released, config.idle_timeout), 2);
	assert_stays(stats(pool).threads, 2);
	destroy(pool);
}

static void keep_a_thread_busy(void *refusals)
{
	nap(2 * SHORT_IDLE);
	if (quay_submit(quay_current_pool(), keep_a_thread_busy, refusals) != 0)
		tick(refusals);
}

Test(shrinking, follows_a_spike_down_to_the_steady_load)
{
	static atomic_int refusals;
	struct quay_config config = sized(100, 2000);

	/* Long enough that 700 threads would stay if they took the jobs in turn. */
	config.idle_timeout = 5 * SHORT_IDLE;
	config.stack_size = 256 * 1024;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 1000);
	submit_many(pool, 200, keep_a_thread_busy, &refusals);
	gate_open(&gate);
	await(stats(pool).threads < 300);
	assert_eq(ticks(&refusals), 0);
	assert_ok(quay_pool_abort(pool, PATIENCE));
	destroy(pool);
}

static void wait_at_the_gate(int thread_id, void *user)
{
	(void)thread_id;
	gate_wait(user);
}

static void submit_past_a_retiring_worker(int max_threads)
{
	struct quay_config config = impatient(0, max_threads);

	config.on_thread_exit = wait_at_the_gate;
	config.user = &gate;

	struct quay_pool *pool = create(config);

	assert_jobs_meet(pool, 1);
	await_eq(gate_arrived(&gate), 1);
	assert_eq(stats(pool).threads, 0);
	assert_jobs_meet(pool, 1);
	gate_open(&gate);
	assert_stays(stats(pool).threads_started, 2);
	destroy(pool);
}

Test(shrinking, a_job_that_just_misses_a_retiring_worker_gets_one_thread)
{
	submit_past_a_retiring_worker(10);
}

Test(shrinking, a_retiring_worker_does_not_count_against_the_maximum)
{
	submit_past_a_retiring_worker(1);
}

Test(shrinking, no_job_is_lost_to_a_worker_that_is_retiring)
{
	static atomic_int ran;
	struct quay_config config = sized(0, 1);
	uint64_t seed = 1;

	config.idle_timeout = QUAY_US(20);

	struct quay_pool *pool = create(config);

	for (int round = 1; round <= 200; round++) {
		assert_ok(quay_submit(pool, tick, &ran));
		drain(pool);
		assert_eq(ticks(&ran), round);
		for (uint64_t until = quay_now() + QUAY_US(random_below(&seed, 150)); quay_now() < until;)
			continue;
	}
	destroy(pool);
}

static int threads_after_a_drip(struct quay_pool *pool)
{
	assert_jobs_meet(pool, 1);
	nap(SHORT_IDLE / 2);
	return stats(pool).threads;
}

Test(shrinking, goes_on_under_a_trickle)
{
	struct quay_pool *pool = create(impatient(1, 20));

	assert_jobs_meet(pool, 20);
	await_eq(threads_after_a_drip(pool), 1);
	destroy(pool);
}

static int threads_checking_the_minimum(struct quay_pool *pool)
{
	struct quay_stats now = stats(pool);

	assert_le(now.min_threads, now.threads);
	return now.threads;
}

Test(shrinking, stops_exactly_at_the_minimum)
{
	struct quay_config config = sized(3, 6);

	config.idle_timeout = QUAY_MS(1);

	struct quay_pool *pool = create(config);

	for (int round = 0; round < 20; round++) {
		assert_jobs_meet(pool, 6);
		await_eq(threads_checking_the_minimum(pool), 3);
	}
	assert_stays(stats(pool).threads, 3);
	await_eq(stats(pool).threads_started - stats(pool).threads_retired, 3);
	destroy(pool);
}
