/* The setting that limits how many jobs compute at once. */
#include <string.h>

#include "support.h"

SUITE(parallelism);

static struct gate gate;

static int in_force(struct quay_pool *pool)
{
	return config_of(pool).parallelism;
}

static void restart(struct quay_pool *pool)
{
	assert_ok(call_stop(pool));
	assert_ok(quay_pool_start(pool));
}

Test(parallelism, is_resolved_by_the_cpus_the_quota_and_max_threads)
{
	static const struct {
		int asked, quota, max_threads, expected;
	} cases[] = {
		{ QUAY_AUTO, NO_QUOTA, 20, 6 }, { QUAY_AUTO, 4, 20, 4 },         { QUAY_AUTO, 9, 20, 6 },
		{ QUAY_AUTO, NO_QUOTA, 3, 3 },  { 1, NO_QUOTA, 20, 1 },          { 10, 4, 20, 10 },
		{ 21, NO_QUOTA, 20, 20 },       { INT32_MAX, NO_QUOTA, 20, 20 },
	};

	pretend_cpus(CPUS(2, 7));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct quay_config config = limited(0, cases[i].max_threads, cases[i].asked);

		config.manual_start = true;
		pretend_quota(cases[i].quota);

		struct quay_pool *pool = create(config);

		assert_eq(in_force(pool), cases[i].expected);
		assert_ok(quay_pool_start(pool));
		assert_eq(in_force(pool), cases[i].expected);
		destroy(pool);
	}
}

Test(parallelism, above_max_threads_it_moves_with_max_threads)
{
	struct quay_pool *pool = create(limited(0, 4, 10));

	assert_ok(resize(pool, 0, 2));
	assert_eq(in_force(pool), 2);
	assert_ok(resize(pool, 0, 20));
	assert_eq(in_force(pool), 10);
	destroy(pool);
}

Test(parallelism, a_bad_value_changes_nothing_in_a_live_pool)
{
	struct quay_pool *pool = create(limited(0, 8, 3));
	struct quay_config config = config_of(pool);

	config.max_threads = 5;
	for (config.parallelism = 0; config.parallelism >= -2; config.parallelism -= 2)
		assert_eq(quay_pool_set_config(pool, &config), -EINVAL);
	assert_eq(in_force(pool), 3);
	assert_eq(stats(pool).max_threads, 8);
	destroy(pool);
}

Test(parallelism, changing_another_field_keeps_it_following_the_machine)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = create(sized(0, 20));
	struct quay_config stale = config_of(pool);

	set_idle_timeout(pool, QUAY_SEC(1));
	pretend_quota(2);
	restart(pool);
	/* The machine has changed between the read and the write. */
	assert_ok(quay_pool_set_config(pool, &stale));
	assert_eq(in_force(pool), 2);
	destroy(pool);
}

Test(parallelism, a_number_stays_until_auto_is_set_again)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = create(sized(0, 20));

	set_parallelism(pool, 7);
	pretend_quota(2);
	restart(pool);
	assert_eq(in_force(pool), 7);
	set_parallelism(pool, QUAY_AUTO);
	assert_eq(in_force(pool), 2);
	destroy(pool);
}

Test(parallelism, a_struct_that_ends_before_it_means_auto)
{
	size_t older = offsetof(struct quay_config, parallelism);
	struct quay_config config;

	pretend_cpus(CPUS(0, 2));
	memset(&config, 0, sizeof(config));
	quay_config_init_sized(&config, older);

	struct quay_pool *pool = create(config);

	assert_eq(in_force(pool), 3);
	assert_ok(quay_pool_get_config_sized(pool, &config, older));
	assert_eq(config.parallelism, 0);
	assert_ok(quay_pool_set_config(pool, &config));
	assert_eq(in_force(pool), 3);
	assert_jobs_meet(pool, 10);
	destroy(pool);
}

static atomic_int naps;

static int count_naps(enum call call)
{
	if (call == CALL_TIMEOUT && quay_current_pool())
		tick(&naps);
	return 0;
}

/* Under a limit, computations would get their threads only from a standby that has napped. */
Test(parallelism, at_max_threads_the_pool_grows_whenever_a_job_waits)
{
	pretend_quota(1);

	struct quay_pool *pool = create(limited(0, 6, 6));

	seam_intercept(count_naps);
	for (int jobs = 1; jobs <= 6; jobs++) {
		assert_ok(quay_submit(pool, gate_spin, &gate));
		await_eq(gate_arrived(&gate), jobs);
	}
	assert_eq(ticks(&naps), 0);
	gate_open(&gate);
	destroy(pool);
}

Test(parallelism, raising_it_reaches_jobs_that_wait_already)
{
	struct quay_pool *pool = create(limited(0, 6, 1));

	submit_many(pool, 6, gate_spin, &gate);
	await(gate_arrived(&gate));
	set_parallelism(pool, 6);
	await_eq(gate_arrived(&gate), 6);
	gate_open(&gate);
	destroy(pool);
}

Test(parallelism, lowering_it_parks_workers_that_never_run_out_of_jobs)
{
	static struct treadmill treadmill;
	struct quay_pool *pool = create(limited(6, 6, 6));

	treadmill_start(&treadmill, pool, 50);
	await_eq(threads_in_state(pool, "parked"), 0);
	set_parallelism(pool, 1);
	await_eq(threads_in_state(pool, "parked"), 5);
	treadmill_await(&treadmill, 100);
	treadmill_end(&treadmill, pool);
	destroy(pool);
}

Test(parallelism, changes_in_a_full_pool_lose_no_job)
{
	static struct flood flood;
	struct quay_config config = sized(0, 6);

	config.max_queued = 50;
	config.on_cancel = ledger_cancel;

	struct quay_pool *pool = create(config);

	flood_start(&flood, pool, 3, offer_any);
	for (int round = 0; round < 12; round++) {
		struct quay_lease *lease = acquire(pool, 1);

		set_parallelism(pool, round % 4 ? round % 4 * 2 - 1 : QUAY_AUTO);
		assert_ok(resize(pool, 0, 2 + round % 5));
		flood_await(&flood, 500);
		assert_ok(quay_lease_release(lease, PATIENCE));
		assert_ok(round % 3 == 0 ? call_stop(pool) : round % 3 == 1 ? call_abort(pool) : 0);
		assert_ok(quay_pool_start(pool));
	}
	flood_end(&flood);
	destroy(pool);
}
