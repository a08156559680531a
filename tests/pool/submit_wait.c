/* Sleeping for room in a full pool. */
#include "support.h"

SUITE(submit_wait);

static struct gate gate;
static atomic_int ran;

static struct quay_pool *without_a_queue(int threads)
{
	struct quay_config config = sized(threads, threads);

	config.max_queued = 0;
	return create(config);
}

static struct quay_pool *full_pool(void)
{
	struct quay_pool *pool = without_a_queue(2);

	hold(pool, &gate, 2);
	return pool;
}

static int wait_for_room(void *pool)
{
	return quay_submit_wait(pool, tick, &ran, QUAY_FOREVER);
}

static void start_waiting(struct errand *waiter, struct quay_pool *pool)
{
	errand_start(waiter, wait_for_room, pool);
	await_blocked(waiter);
}

static void finish(struct quay_pool *pool, int accepted)
{
	gate_open(&gate);
	destroy(pool);
	assert_eq(ticks(&ran), accepted);
}

Test(submit_wait, needs_no_time_when_there_is_room)
{
	struct quay_pool *pool = without_a_queue(1);

	assert_ok(quay_submit_wait(pool, tick, &ran, 0));
	finish(pool, 1);
}

Test(submit_wait, times_out_and_leaves_the_job_with_the_caller)
{
	struct quay_pool *pool = full_pool();
	uint64_t start = quay_now();

	assert_eq(quay_submit_wait(pool, tick, &ran, 0), -ETIMEDOUT);
	assert_eq(quay_submit_wait(pool, tick, &ran, QUAY_MS(2)), -ETIMEDOUT);
	assert_le(QUAY_MS(2), quay_now() - start);
	assert_eq(stats(pool).rejected, 2);
	finish(pool, 0);
}

Test(submit_wait, one_free_place_serves_every_waiter_in_the_end)
{
	struct quay_pool *pool = full_pool();
	struct errand waiters[4];

	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		start_waiting(&waiters[i], pool);
	gate_release(&gate, 1);
	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		assert_ok(errand_join(&waiters[i]));
	assert_eq(stats(pool).rejected, 0);
	finish(pool, 4);
}

Test(submit_wait, wakes_for_one_place_in_a_long_queue)
{
	struct quay_config config = sized(1, 1);
	struct errand waiter;

	config.max_queued = 1000;

	struct quay_pool *pool = create(config);

	assert_eq(fill(pool, gate_wait, &gate), 1001);
	start_waiting(&waiter, pool);
	gate_release(&gate, 1);
	assert_ok(errand_result(&waiter));
	errand_join(&waiter);
	finish(pool, 1);
}

Test(submit_wait, wakes_when_max_threads_rises)
{
	struct quay_pool *pool = full_pool();
	struct errand waiter;

	start_waiting(&waiter, pool);
	assert_ok(resize(pool, 2, 3));
	assert_ok(errand_join(&waiter));
	finish(pool, 1);
}

Test(submit_wait, wakes_when_a_lease_is_released)
{
	struct quay_pool *pool = without_a_queue(2);
	struct quay_lease *lease = acquire(pool, 1);
	struct errand waiter;

	hold(pool, &gate, 1);
	start_waiting(&waiter, pool);
	assert_ok(quay_lease_release(lease, PATIENCE));
	assert_ok(errand_join(&waiter));
	finish(pool, 1);
}

static void assert_waiters_are_sent_away(int (*end)(struct quay_pool *pool, uint64_t timeout))
{
	struct quay_pool *pool = full_pool();
	struct errand waiters[4];

	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		start_waiting(&waiters[i], pool);
	assert_eq(end(pool, 0), -ETIMEDOUT);
	for (size_t i = 0; i < COUNT_OF(waiters); i++)
		assert_eq(errand_join(&waiters[i]), -ESHUTDOWN);
	finish(pool, 0);
}

Test(submit_wait, ends_at_a_stop)
{
	assert_waiters_are_sent_away(quay_pool_stop);
}

Test(submit_wait, ends_at_an_abort)
{
	assert_waiters_are_sent_away(quay_pool_abort);
}

Test(submit_wait, refuses_to_deadlock_the_only_thread)
{
	struct quay_pool *pool = without_a_queue(1);

	assert_eq(in_job(pool, wait_for_room, pool), -EDEADLK);
	finish(pool, 0);
}

Test(submit_wait, refuses_a_job_that_a_shrink_leaves_on_the_only_thread)
{
	struct quay_pool *pool = without_a_queue(2);
	struct errand job = { .run = wait_for_room, .arg = pool };

	hold(pool, &gate, 1);
	assert_ok(quay_submit(pool, errand_job, &job));
	await_blocked(&job);
	assert_ok(resize(pool, 1, 1));
	assert_eq(errand_result(&job), -EDEADLK);
	finish(pool, 0);
}

static int wait_for_room_together(void *pool)
{
	static struct meeting meeting = { .parties = 3 };

	meet(&meeting);
	return wait_for_room(pool);
}

Test(submit_wait, refuses_the_job_that_would_complete_a_deadlock)
{
	struct quay_pool *pool = without_a_queue(3);
	struct errand jobs[3];
	int refused = 0;

	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		jobs[i] = (struct errand){ .run = wait_for_room_together, .arg = pool };
		assert_ok(quay_submit(pool, errand_job, &jobs[i]));
	}
	for (size_t i = 0; i < COUNT_OF(jobs); i++) {
		if (errand_result(&jobs[i]) != 0) {
			assert_eq(jobs[i].result, -EDEADLK);
			refused++;
		}
	}
	assert_le(1, refused);
	finish(pool, 3 - refused);
}

Test(submit_wait, lets_a_job_wait_while_another_can_end)
{
	struct quay_pool *pool = without_a_queue(2);
	struct errand job = { .run = wait_for_room, .arg = pool };

	hold(pool, &gate, 1);
	assert_ok(quay_submit(pool, errand_job, &job));
	await_blocked(&job);
	gate_open(&gate);
	assert_ok(errand_result(&job));
	finish(pool, 1);
}

Test(submit_wait, loses_no_wake_up_under_pressure)
{
	static struct flood flood;
	struct quay_pool *pool = without_a_queue(2);

	flood_start(&flood, pool, 4, offer_waiting);
	flood_await(&flood, 2000);
	assert_eq(flood_end(&flood).refused, 0);
	destroy(pool);
}

Test(submit_wait, a_leased_job_ties_up_no_thread_that_could_make_room)
{
	struct quay_pool *pool = without_a_queue(2);
	struct quay_lease *lease = acquire(pool, 1);
	struct errand job = { .run = wait_for_room, .arg = pool };

	hold(pool, &gate, 1);
	assert_ok(quay_lease_run(lease, errand_job, &job));
	await_blocked(&job);
	gate_open(&gate);
	assert_ok(errand_result(&job));
	finish(pool, 1);
}
