/* Threads that are set aside, and the budget that they come out of. */
#include <limits.h>

#include "support.h"

SUITE(leases);

static struct gate gate, leased_gate;
static atomic_int ran;

static int try_to_acquire(struct quay_pool *pool, int threads, uint64_t timeout)
{
	struct quay_lease *lease;

	return quay_lease_acquire(pool, "test", threads, timeout, &lease);
}

static int acquire_two(void *pool)
{
	return try_to_acquire(pool, 2, PATIENCE);
}

static int call_release(void *lease)
{
	return quay_lease_release(lease, PATIENCE);
}

Test(leases, leave_one_thread_unleased)
{
	struct quay_pool *pool = create(sized(0, 4));

	assert_eq(try_to_acquire(pool, 4, PATIENCE), -ENOSPC);
	acquire(pool, 2);

	struct quay_lease *second = acquire(pool, 1);

	assert_eq(try_to_acquire(pool, 1, PATIENCE), -ENOSPC);
	assert_le(try_to_acquire(pool, INT_MAX, PATIENCE), -1);
	assert_eq(stats(pool).leased_threads, 3);
	assert_ok(call_release(second));
	assert_eq(stats(pool).leased_threads, 2);
	acquire(pool, 1);
	destroy(pool);
}

Test(leases, limit_how_far_max_threads_can_fall)
{
	struct quay_pool *pool = create(sized(0, 4));

	acquire(pool, 2);
	assert_ok(resize(pool, 0, 3));
	assert_eq(resize(pool, 1, 2), -ENOSPC);
	assert_eq(config_of(pool).max_threads, 3);
	assert_eq(config_of(pool).min_threads, 0);
	assert_jobs_meet(pool, 1);
	destroy(pool);
}

Test(leases, start_jobs_at_once_on_a_saturated_pool)
{
	struct quay_pool *pool = create(sized(0, 4));
	struct quay_lease *lease = acquire(pool, 2);

	hold(pool, &gate, 2);
	submit_many(pool, 10, tick, &ran);
	assert_eq(quay_try_execute(pool, tick, &ran), -EBUSY);
	assert_stays(ticks(&ran), 0);
	assert_ok(quay_lease_run(lease, gate_wait, &leased_gate));
	assert_ok(quay_lease_run(lease, gate_wait, &leased_gate));
	assert_eq(quay_lease_run(lease, tick, &ran), -EBUSY);
	await_eq(gate_arrived(&leased_gate), 2);
	gate_release(&leased_gate, 1);
	await_eq(quay_lease_run(lease, gate_wait, &leased_gate), 0);
	gate_open(&leased_gate);
	assert_ok(call_release(lease));
	await_eq(ticks(&ran), 10);
	gate_open(&gate);
	destroy(pool);
}

Test(leases, their_jobs_are_neither_counted_nor_drained)
{
	struct quay_pool *pool = create(sized(0, 3));
	struct quay_lease *lease = acquire(pool, 2);

	assert_ok(quay_lease_run(lease, tick, &ran));
	assert_ok(quay_lease_run(lease, gate_wait, &gate));
	await(gate_arrived(&gate) && ticks(&ran));
	drain(pool);
	gate_open(&gate);
	assert_ok(call_release(lease));
	assert_eq(stats(pool).submitted, 0);
	assert_eq(stats(pool).completed, 0);
	destroy(pool);
}

Test(leases, their_threads_retire_only_once_released)
{
	struct quay_config config = sized(0, 4);

	config.idle_timeout = QUAY_MS(1);

	struct quay_pool *pool = create(config);
	struct quay_lease *lease = acquire(pool, 3);

	assert_stays(threads_in_state(pool, "leased"), 3);
	assert_ok(call_release(lease));
	await_eq(stats(pool).threads, 0);
	destroy(pool);
}

Test(leases, acquiring_waits_for_threads_to_come_free)
{
	struct quay_pool *pool = create(sized(3, 3));
	struct errand acquirer;

	hold(pool, &gate, 3);
	errand_start(&acquirer, acquire_two, pool);
	await_blocked(&acquirer);
	gate_release(&gate, 1);
	assert_stays(errand_done(&acquirer), false);
	gate_release(&gate, 1);
	assert_ok(errand_join(&acquirer));
	assert_eq(stats(pool).leased_threads, 2);
	gate_open(&gate);
	destroy(pool);
}

Test(leases, acquiring_is_not_starved_by_a_flood)
{
	static struct flood flood;
	struct quay_pool *pool = create(sized(3, 3));

	flood_start(&flood, pool, 2, offer_one);
	for (int round = 0; round < 10; round++) {
		flood_await(&flood, 1000);
		assert_ok(call_release(acquire(pool, 2)));
	}
	flood_end(&flood);
	destroy(pool);
}

Test(leases, acquiring_that_times_out_gives_back_what_it_got)
{
	struct quay_config config = sized(3, 3);

	config.max_queued = 0;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 2);
	assert_eq(try_to_acquire(pool, 2, QUAY_MS(2)), -ETIMEDOUT);
	assert_eq(stats(pool).leased_threads, 0);
	hold(pool, &gate, 1);
	gate_open(&gate);
	assert_ok(acquire_two(pool));
	destroy(pool);
}

Test(leases, acquiring_ends_at_a_stop)
{
	struct quay_pool *pool = create(sized(3, 3));
	struct errand acquirer;

	hold(pool, &gate, 2);
	errand_start(&acquirer, acquire_two, pool);
	await_blocked(&acquirer);
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	assert_eq(errand_join(&acquirer), -ESHUTDOWN);
	gate_open(&gate);
	destroy(pool);
}

Test(leases, release_interrupts_their_jobs)
{
	struct quay_pool *pool = create(sized(0, 3));

	/* In most rounds the release comes before the job has begun. */
	for (int round = 0; round < 20; round++) {
		struct quay_lease *lease = acquire(pool, 2);
		struct errand job = { .run = call_sleep };

		assert_ok(quay_lease_run(lease, errand_job, &job));
		if (round == 0)
			await_blocked(&job);
		assert_ok(call_release(lease));
		cr_assert(errand_done(&job));
		assert_eq(job.result, -EINTR);
	}
	assert_jobs_meet(pool, 3);
	destroy(pool);
}

Test(leases, a_release_that_times_out_leaves_the_handle_valid)
{
	struct quay_pool *pool = create(sized(0, 3));
	struct quay_lease *lease = acquire(pool, 2);

	assert_ok(quay_lease_run(lease, gate_wait, &gate));
	assert_eq(quay_lease_release(lease, QUAY_MS(1)), -ETIMEDOUT);
	assert_eq(quay_lease_run(lease, tick, &ran), -ESHUTDOWN);
	gate_open(&gate);
	assert_ok(call_release(lease));
	assert_eq(stats(pool).leased_threads, 0);
	destroy(pool);
}

Test(leases, a_job_cannot_release_its_own_lease)
{
	struct quay_pool *pool = create(sized(0, 2));
	struct quay_lease *lease = acquire(pool, 1);
	struct errand job = { .run = call_release, .arg = lease };

	assert_ok(quay_lease_run(lease, errand_job, &job));
	assert_eq(errand_result(&job), -EDEADLK);
	await_eq(quay_lease_run(lease, tick, &ran), 0);
	assert_ok(in_job(pool, call_release, lease));
	assert_eq(ticks(&ran), 1);
	destroy(pool);
}

Test(leases, a_stop_interrupts_their_jobs_and_takes_their_threads_for_good)
{
	struct quay_pool *pool = create(sized(0, 3));
	struct quay_lease *lease = acquire(pool, 2);
	struct errand job = { .run = call_sleep };

	assert_ok(quay_lease_run(lease, errand_job, &job));
	assert_ok(call_stop(pool));
	assert_eq(errand_result(&job), -EINTR);
	assert_eq(quay_lease_run(lease, tick, &ran), -ESHUTDOWN);
	assert_ok(quay_pool_start(pool));
	assert_eq(quay_lease_run(lease, tick, &ran), -ESHUTDOWN);
	assert_jobs_meet(pool, 3);
	acquire(pool, 2);
	assert_ok(call_release(lease));
	assert_eq(stats(pool).leased_threads, 2);
	destroy(pool);
}

static atomic_int enough;

static int dump_until_enough(void *pool)
{
	while (!ticks(&enough))
		if (quay_pool_dump(pool, NULL, 0) <= 0)
			return -1;
	return 0;
}

static size_t memory_after_leasing(struct quay_pool *pool, int times)
{
	while (times--)
		assert_ok(call_release(acquire(pool, 1)));
	return memory_in_use();
}

Test(leases, released_ones_are_freed_though_not_under_a_reader)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand reader;
	size_t before = memory_in_use();

	errand_start(&reader, dump_until_enough, pool);
	memory_after_leasing(pool, 3000);
	tick(&enough);
	assert_ok(errand_join(&reader));
	/* Keeping them all would take over 300 KiB. */
	await(memory_after_leasing(pool, 10) < before + 150 * 1024);
	destroy(pool);
}
