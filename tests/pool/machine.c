/* A pool follows its quota and its cpuset. */
#include "support.h"

SUITE(machine);

#define THREADS 12
/* The pool looks again within this time. */
#define CHECK_INTERVAL QUAY_SEC(2)

static struct treadmill treadmill;
static struct gate gate;

static struct quay_pool *loaded(struct quay_config config)
{
	struct quay_pool *pool = create(config);

	treadmill_start(&treadmill, pool, 50);
	treadmill_await(&treadmill, 100);
	return pool;
}

static void finish(struct quay_pool *pool)
{
	treadmill_end(&treadmill, pool);
	assert_jobs_meet(pool, stats(pool).max_available_threads);
	destroy(pool);
}

static void await_parallelism(struct quay_pool *pool, int parallelism)
{
	seam_skip_time(CHECK_INTERVAL);
	await_eq(config_of(pool).parallelism, parallelism);
}

static uint32_t nth_cpu(uint32_t cpus, int n)
{
	for (n %= __builtin_popcount(cpus); n > 0; n--)
		cpus &= cpus - 1;
	return cpus & -cpus;
}

/* How many workers have other CPUs than all of `cpus`, or than their turn among them if they are pinned. */
static int misplaced(struct quay_pool *pool, uint32_t cpus)
{
	struct quay_thread_info threads[THREADS];
	int count = quay_pool_threads(pool, threads, THREADS), found = 0;
	bool pins = config_of(pool).pin_threads;

	for (int i = 0; i < count; i++)
		found += pretended_cpus_of(threads[i].tid) != (pins ? nth_cpu(cpus, threads[i].id) : cpus);
	return found;
}

Test(machine, a_quota_is_lowered_and_lifted_under_load)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = loaded(sized(THREADS, THREADS));

	acquire(pool, 1);
	pretend_quota(1);
	await_parallelism(pool, 1);
	await_eq(threads_in_state(pool, "parked"), THREADS - 2);
	pretend_quota(3);
	await_parallelism(pool, 3);
	pretend_quota(NO_QUOTA);
	await_parallelism(pool, 4);
	finish(pool);
}

Test(machine, a_quota_is_noticed_though_no_worker_ever_rests)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = loaded(sized(0, 2));

	await_eq(threads_in_state(pool, "running"), 2);
	pretend_quota(1);
	await_parallelism(pool, 1);
	finish(pool);
}

Test(machine, a_quota_of_one_cpu_ends_the_spinning)
{
	struct quay_config config = sized(2, THREADS);

	pretend_cpus(CPUS(0, 3));
	config.idle = QUAY_IDLE_SPIN;

	struct quay_pool *pool = create(config);

	await_eq(threads_in_state(pool, "searching"), 1);
	pretend_quota(1);
	await_parallelism(pool, 1);
	await_all_parked(pool);
	destroy(pool);
}

/* It shrinks, grows past its first size, moves away, and moves partly back. */
static const uint32_t cpusets[] = {
	CPUS(0, 1), CPUS(0, 5), CPUS(8, 10), CPUS(9, 12), CPUS(0, 0), CPUS(0, 3)
};

static void follow_under_load(bool pin_threads)
{
	struct quay_config config = sized(THREADS, THREADS);

	pretend_cpus(CPUS(0, 3));
	config.pin_threads = pin_threads;

	struct quay_pool *pool = loaded(config);

	for (size_t i = 0; i < COUNT_OF(cpusets); i++) {
		pretend_cpus(cpusets[i]);
		await_parallelism(pool, __builtin_popcount(cpusets[i]));
		await_eq(misplaced(pool, cpusets[i]), 0);
		treadmill_await(&treadmill, 100);
	}
	finish(pool);
}

Test(machine, a_cpuset_changes_under_load)
{
	follow_under_load(false);
}

Test(machine, a_cpuset_changes_under_pinned_workers)
{
	follow_under_load(true);
}

Test(machine, a_cpuset_and_a_quota_change_between_stop_and_start)
{
	for (int pins = 0; pins < 2; pins++) {
		struct quay_config config = sized(2, THREADS);

		pretend_cpus(CPUS(0, 3));
		config.pin_threads = pins;

		struct quay_pool *pool = create(config);

		for (size_t i = 0; i < COUNT_OF(cpusets); i++) {
			assert_ok(i % 2 ? call_stop(pool) : call_abort(pool));
			pretend_cpus(cpusets[i]);
			pretend_quota(i == 2 ? 1 : NO_QUOTA);
			assert_ok(quay_pool_start(pool));
			assert_eq(config_of(pool).parallelism, i == 2 ? 1 : __builtin_popcount(cpusets[i]));
			assert_jobs_meet(pool, THREADS);
			await_eq(misplaced(pool, cpusets[i]), 0);
		}
		destroy(pool);
	}
}

Test(machine, a_list_of_cpus_is_kept_to_as_far_as_the_cpuset_allows)
{
	struct quay_config config = sized(THREADS, THREADS);

	pretend_cpus(CPUS(0, 3));
	config.cpus = "2-5";

	struct quay_pool *pool = loaded(config);

	await_parallelism(pool, 2);
	pretend_cpus(CPUS(0, 7));
	await_parallelism(pool, 4);
	await_eq(misplaced(pool, CPUS(2, 5)), 0);
	treadmill_end(&treadmill, pool);
	assert_ok(call_stop(pool));
	pretend_cpus(CPUS(8, 10));
	assert_ok(quay_pool_start(pool));
	assert_eq(config_of(pool).parallelism, 3);
	finish(pool);
}

Test(machine, a_creator_that_was_confined_by_choice_confines_its_pool)
{
	pretend_cpus(CPUS(0, 3));
	assert_ok(pin_to_cpu(2));

	struct quay_pool *pool = create(sized(2, THREADS));

	assert_ok(call_stop(pool));
	pretend_cpus(CPUS(0, 7));
	assert_ok(quay_pool_start(pool));
	assert_eq(config_of(pool).parallelism, 1);
	assert_eq(misplaced(pool, CPUS(2, 2)), 0);
	destroy(pool);
}

/* Its check is not due, and with no worker there is none to ask for one. */
Test(machine, pinning_to_a_lost_cpu_strands_no_job)
{
	struct quay_config config = sized(0, 4);

	pretend_cpus(CPUS(0, 3));
	config.pin_threads = true;
	config.max_queued = 0;

	struct quay_pool *pool = create(config);

	pretend_cpus(CPUS(6, 7));
	assert_eq(fill(pool, gate_wait, &gate), 4);
	await_eq(gate_arrived(&gate), 4);
	assert_eq(misplaced(pool, CPUS(6, 7)), 0);
	gate_open(&gate);
	destroy(pool);
}
