/* Changing a pool's settings while it runs. */
#include <sched.h>

#include "support.h"

SUITE(reconfigure);

static struct gate gate;

Test(reconfigure, every_live_field_can_change)
{
	struct quay_pool *pool = create(sized(1, 4));
	struct quay_config config = config_of(pool);

	config.min_threads = 2;
	config.max_threads = 9;
	config.low_threads_threshold = 3;
	config.spawn_threshold = 4;
	config.idle_timeout = QUAY_SEC(5);
	config.max_evict_count = 6;
	assert_ok(quay_pool_set_config(pool, &config));
	config = config_of(pool);
	assert_eq(config.min_threads, 2);
	assert_eq(config.max_threads, 9);
	assert_eq(config.low_threads_threshold, 3);
	assert_eq(config.spawn_threshold, 4);
	assert_eq(config.idle_timeout, QUAY_SEC(5));
	assert_eq(config.max_evict_count, 6);
	assert_ok(resize(pool, QUAY_AUTO, 9));
	assert_eq(config_of(pool).min_threads, 8);
	destroy(pool);
}

/* Each attempt also changes a live field, which must not take effect either. */
#define REFUSED(field, value, error)                                                         \
	(config = config_of(pool), config.low_threads_threshold = 3, config.field = (value), \
	 assert_eq(quay_pool_set_config(pool, &config), error),                              \
	 assert_eq(config_of(pool).low_threads_threshold, 1))

Test(reconfigure, a_refused_change_changes_nothing)
{
	struct quay_pool *pool = create(sized(1, 4));
	struct quay_config config;

	REFUSED(min_threads, 5, -EINVAL);
	REFUSED(idle_timeout, 0, -EINVAL);
	REFUSED(name, "other", -EPERM);
	REFUSED(reserved_threads, 1, -EPERM);
	REFUSED(queue_capacity, 1, -EPERM);
	REFUSED(max_queued, 1, -EPERM);
	REFUSED(idle, QUAY_IDLE_PARK, -EPERM);
	REFUSED(spin_threads, 2, -EPERM);
	REFUSED(stack_size, 1 << 20, -EPERM);
	REFUSED(cpus, "0", -EPERM);
	REFUSED(pin_threads, true, -EPERM);
	REFUSED(sched_policy, SCHED_BATCH, -EPERM);
	REFUSED(nice, config.nice == 19 ? 18 : 19, -EPERM);
	REFUSED(record_latency, true, -EPERM);
	REFUSED(user, &config, -EPERM);
	REFUSED(on_cancel, ledger_cancel, -EPERM);
	destroy(pool);
}

Test(reconfigure, takes_the_struct_that_created_the_pool)
{
	struct quay_config config;

	quay_config_init(&config);

	struct quay_pool *pool = create(config);

	config.max_threads = 20;
	assert_ok(quay_pool_set_config(pool, &config));
	assert_eq(stats(pool).max_threads, 20);
	destroy(pool);
}

Test(reconfigure, a_higher_minimum_starts_threads)
{
	struct quay_pool *pool = create(sized(0, 8));

	assert_ok(resize(pool, 5, 8));
	await_eq(stats(pool).threads, 5);
	destroy(pool);
}

Test(reconfigure, a_lower_minimum_reaches_sleeping_threads)
{
	struct quay_config config = sized(6, 8);

	config.idle_timeout = SHORT_IDLE;

	struct quay_pool *pool = create(config);

	await_all_parked(pool);
	assert_stays(stats(pool).threads, 6);
	assert_ok(resize(pool, 1, 8));
	await_eq(stats(pool).threads, 1);
	destroy(pool);
}

Test(reconfigure, a_shorter_idle_timeout_reaches_sleeping_threads)
{
	struct quay_pool *pool = create(sized(1, 6));

	assert_jobs_meet(pool, 6);
	await_all_parked(pool);
	set_idle_timeout(pool, QUAY_MS(1));
	await_eq(stats(pool).threads, 1);
	destroy(pool);
}

Test(reconfigure, a_higher_maximum_starts_the_jobs_that_wait)
{
	struct quay_pool *pool = create(sized(1, 2));

	submit_many(pool, 100, gate_wait, &gate);
	await_eq(gate_arrived(&gate), 2);
	assert_ok(resize(pool, 1, 100));
	await_eq(gate_arrived(&gate), 100);
	gate_open(&gate);
	destroy(pool);
}

Test(reconfigure, a_one_thread_pool_can_grow)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(resize(pool, 1, 4));
	assert_jobs_meet(pool, 4);
	destroy(pool);
}

Test(reconfigure, a_lower_maximum_retires_idle_threads_at_once)
{
	struct quay_pool *pool = create(sized(6, 6));

	await_all_parked(pool);
	assert_ok(resize(pool, 2, 2));
	await_eq(stats(pool).threads, 2);
	assert_jobs_meet(pool, 2);
	destroy(pool);
}

Test(reconfigure, a_lower_maximum_retires_busy_threads_as_their_jobs_end)
{
	struct quay_pool *pool = create(sized(1, 6));

	hold(pool, &gate, 6);
	submit_many(pool, 10, gate_wait, &gate);
	assert_ok(resize(pool, 1, 2));
	assert_eq(stats(pool).threads, 6);
	gate_release(&gate, 4);
	await_eq(stats(pool).threads, 2);
	assert_stays(gate_arrived(&gate), 6);
	gate_open(&gate);
	destroy(pool);
	assert_eq(gate_arrived(&gate), 16);
}

Test(reconfigure, a_stopped_pool_starts_with_the_new_sizes)
{
	struct quay_pool *pool = create(sized(1, 2));

	assert_ok(call_stop(pool));
	assert_ok(resize(pool, 5, 5));
	assert_eq(stats(pool).threads, 0);
	assert_ok(quay_pool_start(pool));
	assert_eq(stats(pool).threads, 5);
	destroy(pool);
}
