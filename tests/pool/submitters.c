/* Submitting threads and pools that come and go independently of each other. */
#include "support.h"

SUITE(submitters);

static struct gate gate;
static atomic_int ran;

static int submit_tick(void *pool)
{
	return quay_submit(pool, tick, &ran);
}

Test(submitters, short_lived_ones_share_their_batches)
{
	const int threads = 10000;
	struct quay_pool *pool = create(sized(2, 2));

	hold(pool, &gate, 2);
	assert_ok(on_a_new_thread(submit_tick, pool));

	size_t before = memory_in_use();

	for (int i = 1; i < threads; i++)
		assert_ok(on_a_new_thread(submit_tick, pool));
	/* A batch each would be 4096 bytes each. */
	assert_le(memory_in_use(), before + (size_t)threads * 128);
	assert_eq(stats(pool).queued, threads);
	gate_open(&gate);
	destroy(pool);
	assert_eq(ticks(&ran), threads);
}

static struct quay_pool *current;

static int submit_to_each_new_pool(void *rounds)
{
	int error = 0;

	for (intptr_t round = 0; round < (intptr_t)rounds; round++) {
		gate_wait(&gate);
		error |= submit_tick(current);
	}
	gate_wait(&gate);
	return error;
}

/* The allocator soon hands out an address again, and the pool is often destroyed before the submit returns.
 */
Test(submitters, one_outlives_many_pools)
{
	enum {
		ROUNDS = 100
	};
	struct errand submitter;

	errand_start(&submitter, submit_to_each_new_pool, (void *)ROUNDS);
	for (int round = 1; round <= ROUNDS; round++) {
		struct quay_pool *pool = current = create(sized(1, 1));

		gate_release(&gate, 1);
		await_eq(ticks(&ran), round);
		await_eq(stats(pool).completed, 1);
		assert_ok(quay_pool_destroy(pool));
	}
	gate_open(&gate);
	assert_ok(errand_join(&submitter));
}

static _Thread_local bool slow_to_wake;

static int pause_in_the_wake(enum call call)
{
	if (call == CALL_WAKE && slow_to_wake)
		gate_wait(&gate);
	return 0;
}

static int submit_slowly(void *pool)
{
	int error = quay_pool_attach(pool);

	slow_to_wake = true;
	return error ? error : submit_tick(pool);
}

Test(submitters, destroy_waits_for_a_submit_that_is_still_returning)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand submitter, destroyer;

	await_all_parked(pool);
	seam_intercept(pause_in_the_wake);
	errand_start(&submitter, submit_slowly, pool);
	await_eq(gate_arrived(&gate), 1);
	errand_start(&destroyer, call_destroy, pool);
	assert_stays(errand_done(&destroyer), false);
	gate_open(&gate);
	assert_ok(errand_join(&submitter));
	assert_ok(errand_join(&destroyer));
	assert_eq(ticks(&ran), 1);
}

static int submit_and_exit_once_released(void *pool)
{
	int error = submit_tick(pool);

	gate_wait(&gate);
	return error;
}

Test(submitters, may_exit_while_the_pool_is_destroyed)
{
	for (int round = 1; round <= 30; round++) {
		struct quay_pool *pool = create(sized(1, 1));
		struct errand submitters[2];

		for (int i = 0; i < 2; i++)
			errand_start(&submitters[i], submit_and_exit_once_released, pool);
		await_eq(gate_arrived(&gate), 2 * round);
		assert_ok(call_stop(pool));
		gate_release(&gate, 2);
		assert_ok(quay_pool_destroy(pool));
		for (int i = 0; i < 2; i++)
			assert_ok(errand_join(&submitters[i]));
	}
	assert_eq(ticks(&ran), 60);
}

static pthread_key_t farewell;

static void submit_farewell(void *pool)
{
	submit_tick(pool);
}

static int submit_now_and_at_exit(void *pool)
{
	return submit_tick(pool) || pthread_setspecific(farewell, pool);
}

Test(submitters, may_submit_from_a_thread_local_destructor)
{
	struct quay_pool *pool = create(sized(1, 2));

	/* A later key's destructor runs after the library's own. */
	assert_ok(on_a_new_thread(submit_tick, pool));
	assert_ok(pthread_key_create(&farewell, submit_farewell));
	assert_ok(on_a_new_thread(submit_now_and_at_exit, pool));
	destroy(pool);
	assert_eq(ticks(&ran), 3);
}

Test(submitters, one_serves_many_pools_in_turn)
{
	enum {
		POOLS = 40
	};
	static atomic_int counts[POOLS];
	struct quay_pool *pools[POOLS];

	for (int i = 0; i < POOLS; i++)
		pools[i] = create(sized(1, 2));
	for (int round = 0; round < 20; round++)
		for (int i = 0; i < POOLS; i++)
			submit_many(pools[i], i, tick, &counts[i]);
	for (int i = 0; i < POOLS; i++) {
		assert_eq(stats(pools[i]).submitted, 20 * i);
		destroy(pools[i]);
		assert_eq(ticks(&counts[i]), 20 * i);
	}
}
