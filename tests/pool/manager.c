/* The manager sleeps unless the pool has threads to make or retire. */
#include <string.h>

#include "support.h"

SUITE(manager);

static struct gate gate;
static atomic_int rounds, timed_waits;

static bool is_manager(void)
{
	char name[16] = "";

	pthread_getname_np(pthread_self(), name, sizeof(name));
	return strstr(name, "-mgr");
}

static int count_waits(enum call call)
{
	if (call == CALL_WAIT && is_manager())
		tick(&rounds);
	if (call == CALL_TIMEOUT && (quay_current_pool() || is_manager()))
		tick(&timed_waits);
	return 0;
}

static void block_briefly(void *unused)
{
	(void)unused;
	nap(QUAY_US(100));
}

Test(manager, a_fixed_pool_with_a_cpu_for_each_worker_has_no_watcher)
{
	static const enum quay_idle modes[] = { QUAY_IDLE_ADAPTIVE, QUAY_IDLE_PARK };
	static struct treadmill treadmill;

	pretend_cpus(CPUS(0, 2));
	for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
		struct quay_config config = sized(3, 3);

		config.idle = modes[i / 2];
		config.pin_threads = i % 2;

		struct quay_pool *pool = create(config);

		await_all_asleep();
		seam_intercept(count_waits);
		/* Anything periodic falls due. */
		seam_skip_time(QUAY_SEC(100));
		treadmill_start(&treadmill, pool, 10);
		submit_many(pool, 1000, do_nothing, NULL);
		submit_many(pool, 20, block_briefly, NULL);
		treadmill_await(&treadmill, 300);
		treadmill_end(&treadmill, pool);
		assert_jobs_meet(pool, 3);
		await_all_asleep();
		assert_eq(ticks(&rounds), 0);
		assert_eq(ticks(&timed_waits), 0);
		assert_eq(seam_calls(CALL_POLICY), 0);
		seam_intercept(NULL);
		destroy(pool);
	}
}

Test(manager, a_fixed_pool_that_spins_has_no_watcher_either)
{
	static struct treadmill treadmill;
	struct quay_config config = sized(2, 2);

	pretend_cpus(CPUS(0, 2));
	config.idle = QUAY_IDLE_SPIN;
	config.spin_threads = 2;

	struct quay_pool *pool = create(config);

	seam_intercept(count_waits);
	for (int round = 0; round < 8; round++) {
		seam_skip_time(QUAY_SEC(100));
		treadmill_start(&treadmill, pool, 3);
		treadmill_await(&treadmill, 20);
		treadmill_end(&treadmill, pool);
	}
	/* The start may still be ending: the manager's first wait, and one more for each new worker. */
	assert_le(ticks(&rounds), 1 + 2);
	assert_eq(ticks(&timed_waits), 0);
	destroy(pool);
}

/* A slow machine only lowers the count, and raises the allowance. */
static void assert_does_not_spin(void)
{
	enum {
		ROUNDS_FOR_EVENTS = 50
	};
	uint64_t start = quay_now();
	int before = ticks(&rounds);

	nap(2 * GLANCE);

	int count = ticks(&rounds) - before;

	assert_le(count, ROUNDS_FOR_EVENTS + (quay_now() - start) / QUAY_MS(1));
}

Test(manager, a_tiny_idle_timeout_retires_threads_and_burns_no_cpu)
{
	static const uint64_t timeouts[] = { 1, QUAY_US(1), QUAY_US(50) };

	seam_intercept(count_waits);
	for (size_t i = 0; i < 2 * COUNT_OF(timeouts); i++) {
		struct quay_config config = sized(0, 8);

		config.idle_timeout = timeouts[i / 2];
		config.max_evict_count = (int)(i % 2);
		config.reserved_threads = i % 2 ? QUAY_AUTO : 0;

		struct quay_pool *pool = create(config);

		assert_jobs_meet(pool, 8);
		/* Threads above the minimum that cannot retire. */
		hold(pool, &gate, 2);

		int error = quay_try_execute(pool, do_nothing, NULL);

		cr_assert(error == 0 || error == -EBUSY);
		assert_does_not_spin();
		gate_release(&gate, 2);
		await_eq(stats(pool).threads, 0);
		assert_jobs_meet(pool, 2);
		destroy(pool);
	}
}

Test(manager, a_tiny_idle_timeout_burns_no_cpu_over_a_spinner)
{
	struct quay_config config = sized(0, 4);

	pretend_cpus(CPUS(0, 3));
	config.idle = QUAY_IDLE_SPIN;
	config.idle_timeout = 1;

	struct quay_pool *pool = create(config);

	seam_intercept(count_waits);
	assert_jobs_meet(pool, 4);
	await(stats(pool).threads <= 1);
	assert_does_not_spin();
	destroy(pool);
}
