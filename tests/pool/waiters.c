/* Those who sleep for room take turns, and each place wakes one of them. */
#include "support.h"

SUITE(waiters);

#define CROWD 40

static struct quay_pool *pool;
static struct gate gate;

static struct waiter {
	struct errand errand;
	uint64_t timeout;
	atomic_int sleeps;
} waiters[CROWD];

static _Thread_local struct waiter *self;

static int count_sleeps(enum call call)
{
	if (call == CALL_WAIT && self)
		tick(&self->sleeps);
	return 0;
}

static void fill_pool(int threads)
{
	struct quay_config config = sized(threads, threads);

	config.max_queued = 0;
	pool = create(config);
	hold(pool, &gate, threads);
	seam_intercept(count_sleeps);
}

static int wait_for_room(void *waiter)
{
	int error = quay_pool_attach(pool);

	self = waiter;
	error = error ? error : quay_submit_wait(pool, gate_wait, &gate, self->timeout);
	self = NULL;
	return error;
}

static void start(int id, uint64_t timeout)
{
	waiters[id].timeout = timeout;
	errand_start(&waiters[id].errand, wait_for_room, &waiters[id]);
}

/* Each has fallen asleep before the next comes. */
static void line_up(int first, int count)
{
	for (int id = first; id < first + count; id++) {
		start(id, QUAY_FOREVER);
		await(ticks(&waiters[id].sleeps) || errand_done(&waiters[id].errand));
		await_blocked(&waiters[id].errand);
	}
}

static int served(void)
{
	int count = 0;

	for (int id = 0; id < CROWD; id++)
		count += errand_done(&waiters[id].errand);
	return count;
}

static void assert_next_place_goes_to(int id)
{
	int before = served();

	gate_release(&gate, 1);
	await(served() > before);
	cr_assert(errand_done(&waiters[id].errand), "the place did not go to waiter %d", id);
	assert_ok(errand_join(&waiters[id].errand));
}

static void finish(void)
{
	gate_open(&gate);
	destroy(pool);
}

Test(waiters, each_place_wakes_the_oldest_and_no_other)
{
	fill_pool(1);
	line_up(0, CROWD);
	await_all_asleep();

	uint64_t wakes = seam_calls(CALL_WAKE);

	for (int id = 0; id < CROWD; id++) {
		assert_next_place_goes_to(id);
		await_eq(gate_arrived(&gate), id + 2);
		assert_eq(ticks(&waiters[id].sleeps), 1);
	}
	/* For each place, the waiter and perhaps the worker. */
	assert_le(seam_calls(CALL_WAKE) - wakes, 2 * CROWD);
	finish();
}

Test(waiters, several_places_at_once_are_all_used)
{
	fill_pool(5);
	line_up(0, 12);
	gate_release(&gate, 5);
	await_eq(served(), 5);
	assert_ok(resize(pool, 5, 9));
	await_eq(served(), 9);
	assert_stays(served(), 9);
	gate_open(&gate);
	for (int id = 0; id < 12; id++)
		assert_ok(errand_join(&waiters[id].errand));
	finish();
}

Test(waiters, a_newcomer_leaves_a_free_place_to_the_one_who_was_woken_for_it)
{
	fill_pool(1);
	line_up(0, 1);
	freeze(errand_tid(&waiters[0].errand));
	gate_release(&gate, 1);
	await_all_parked(pool);
	line_up(1, 2);
	thaw();
	assert_ok(errand_result(&waiters[0].errand));
	errand_join(&waiters[0].errand);
	assert_next_place_goes_to(1);
	assert_next_place_goes_to(2);
	finish();
}

Test(waiters, a_frozen_one_keeps_only_its_own_place)
{
	fill_pool(2);
	line_up(0, 6);
	freeze(errand_tid(&waiters[0].errand));
	gate_open(&gate);
	for (int id = 1; id < 6; id++) {
		assert_ok(errand_result(&waiters[id].errand));
		errand_join(&waiters[id].errand);
	}
	drain(pool);
	/* Not even that, from a submit that cannot wait. */
	assert_jobs_meet(pool, 2);
	thaw();
	assert_ok(errand_join(&waiters[0].errand));
	finish();
}

static void time_out(int times)
{
	for (int i = 0; i < times; i++)
		assert_eq(quay_submit_wait(pool, do_nothing, NULL, QUAY_US(20)), -ETIMEDOUT);
}

Test(waiters, one_that_timed_out_takes_no_turn_and_holds_no_place)
{
	fill_pool(1);
	line_up(0, 1);
	time_out(100);
	line_up(1, 1);
	start(2, QUAY_MS(1));
	assert_eq(errand_join(&waiters[2].errand), -ETIMEDOUT);
	assert_next_place_goes_to(0);
	assert_next_place_goes_to(1);
	time_out(1);
	gate_open(&gate);
	drain(pool);

	uint64_t sleeps = seam_calls_here(CALL_WAIT);

	assert_ok(quay_submit_wait(pool, do_nothing, NULL, PATIENCE));
	assert_eq(seam_calls_here(CALL_WAIT), sleeps);
	finish();
}

Test(waiters, a_stop_sends_them_all_away_and_leaves_no_line)
{
	for (int round = 0; round < 2; round++) {
		fill_pool(2);
		line_up(round * 10, 8);
		assert_eq((round ? quay_pool_abort : quay_pool_stop)(pool, 0), -ETIMEDOUT);
		for (int id = round * 10; id < round * 10 + 8; id++)
			assert_eq(errand_join(&waiters[id].errand), -ESHUTDOWN);
		gate_release(&gate, 2);
		assert_ok(quay_pool_start(pool));
		hold(pool, &gate, 2);
		line_up(round * 10 + 8, 2);
		assert_next_place_goes_to(round * 10 + 8);
		assert_next_place_goes_to(round * 10 + 9);
		gate_release(&gate, 2);
		destroy(pool);
	}
}
