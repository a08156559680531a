/* A pool with nothing to do costs nothing. */
#include "os/cgroup.h"
#include "support.h"

SUITE(idle);

static bool sleeps_undisturbed(void)
{
	uint64_t before = new_threads_cpu_time();

	nap(5 * GLANCE);
	return new_threads_cpu_time() == before;
}

Test(idle, a_default_pool_never_wakes_after_a_flood)
{
	static struct flood flood;
	struct quay_pool *pool;

	assert_ok(quay_pool_create(NULL, &pool));
	flood_start(&flood, pool, 2, offer_one);
	flood_await(&flood, 100000);
	flood_end(&flood);
	await(sleeps_undisturbed());
	destroy(pool);
}

Test(idle, threads_at_the_floor_do_not_wake_for_the_idle_timeout)
{
	struct quay_config config = sized(2, 6);

	config.idle = QUAY_IDLE_PARK;
	config.idle_timeout = QUAY_MS(1);
	config.reserved_threads = 3;

	struct quay_pool *pool = create(config);

	acquire(pool, 1);
	assert_jobs_meet(pool, 5);
	await(sleeps_undisturbed());
	destroy(pool);
}

Test(idle, a_pool_of_blocked_jobs_never_wakes)
{
	static struct gate gate;
	struct quay_pool *pool = create(sized(2, 2));

	submit_many(pool, 100000, do_nothing, NULL);
	hold(pool, &gate, 2);
	submit_many(pool, 10, do_nothing, NULL);
	await(sleeps_undisturbed());
	gate_open(&gate);
	destroy(pool);
}

Test(idle, nobody_spins_through_the_gaps_in_a_trickle)
{
	enum {
		JOBS = 50
	};
	struct quay_pool *pool = create(sized(4, 4));

	await_all_parked(pool);

	uint64_t before = new_threads_cpu_time();

	for (int i = 0; i < JOBS; i++) {
		assert_ok(call_submit(pool));
		nap(QUAY_MS(1));
	}
	assert_le(new_threads_cpu_time() - before, JOBS * QUAY_MS(1) / 2);
	destroy(pool);
}

Test(idle, spin_threads_poll_and_the_rest_park)
{
	struct quay_config config = sized(4, 4);

	config.idle = QUAY_IDLE_SPIN;
	config.spin_threads = 2;

	struct quay_pool *pool = create(config);
	int spinners = allowed_cpus() > 1 && cgroup_cpu_quota(CGROUP_MEMBERSHIP, CGROUP_MOUNT) > 1 ? 2 : 0;

	assert_jobs_meet(pool, 4);
	await_eq(threads_in_state(pool, "parked"), 4 - spinners);
	await_eq(threads_in_state(pool, "searching"), spinners);
	assert_stays(threads_in_state(pool, "parked") <= 4 - spinners, true);
	destroy(pool);
}
