/* quay_try_execute(), and the threads that are kept ready for it. */
#include "support.h"

SUITE(reserve);

static struct gate gate;
static atomic_int ran;

static struct quay_pool *reserving(int reserved_threads, int max_threads)
{
	struct quay_config config = sized(0, max_threads);

	config.reserved_threads = reserved_threads;
	config.idle_timeout = SHORT_IDLE;
	return create(config);
}

Test(reserve, a_count_is_filled_at_start_and_never_lapses)
{
	struct quay_pool *pool = reserving(3, 10);

	assert_eq(stats(pool).reserved_threads, 3);
	assert_eq(stats(pool).available_reserved_threads, 3);
	nap(SHORT_IDLE);
	assert_stays(stats(pool).threads, 3);
	assert_eq(stats(pool).idle_threads, 0);
	destroy(pool);
}

Test(reserve, every_parked_thread_takes_a_try)
{
	struct quay_pool *pool = create(sized(4, 4));

	await_all_parked(pool);
	for (int i = 0; i < 4; i++)
		assert_ok(quay_try_execute(pool, gate_wait, &gate));
	assert_eq(quay_try_execute(pool, gate_wait, &gate), -EBUSY);
	await_eq(gate_arrived(&gate), 4);
	gate_open(&gate);
	destroy(pool);
}

Test(reserve, is_refilled_as_it_is_used_up_to_max_threads)
{
	struct quay_pool *pool = reserving(2, 5);

	for (int busy = 1; busy <= 5; busy++) {
		await_eq(quay_try_execute(pool, gate_wait, &gate), 0);
		await_eq(gate_arrived(&gate), busy);
		await_eq(stats(pool).available_reserved_threads, busy <= 3 ? 2 : 5 - busy);
	}
	gate_open(&gate);
	await_eq(stats(pool).threads, 2);
	destroy(pool);
}

Test(reserve, is_refilled_when_queued_jobs_take_it)
{
	struct quay_pool *pool = reserving(2, 10);

	hold(pool, &gate, 3);
	await_eq(stats(pool).threads, 5);
	gate_open(&gate);
	destroy(pool);
}

Test(reserve, auto_fills_at_the_first_try_and_lapses)
{
	struct quay_pool *pool = reserving(QUAY_AUTO, 10);

	assert_eq(stats(pool).reserved_threads, 1);
	assert_stays(stats(pool).threads, 0);
	for (int round = 1; round <= 2; round++) {
		await_eq(quay_try_execute(pool, tick, &ran), 0);
		await_eq(ticks(&ran), round);
		await_eq(stats(pool).threads, 0);
	}
	destroy(pool);
}

Test(reserve, without_one_a_try_starts_no_thread)
{
	struct quay_pool *pool = reserving(0, 10);

	assert_stays(quay_try_execute(pool, tick, &ran), -EBUSY);
	assert_eq(stats(pool).threads_started, 0);
	destroy(pool);
}

Test(reserve, missed_tries_queue_nothing_and_cost_no_room)
{
	struct quay_config config = sized(2, 2);

	config.reserved_threads = 1;
	config.max_queued = 10;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 2);
	for (int i = 0; i < 10000; i++)
		assert_eq(quay_try_execute(pool, tick, &ran), -EBUSY);
	assert_eq(stats(pool).queued, 0);
	assert_eq(stats(pool).submitted, 2);
	assert_eq(stats(pool).rejected, 0);
	assert_eq(fill(pool, do_nothing, NULL), 10);
	gate_open(&gate);
	destroy(pool);
	assert_eq(ticks(&ran), 0);
}
