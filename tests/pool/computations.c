/* Computations get about one thread for each permit, and yet nothing waits behind them for ever. */
#include <stdio.h>

#include "support.h"

SUITE(computations);

static struct gate gate;
static atomic_int ran;

static int peak_threads_of_a_burst(struct quay_config config)
{
	struct quay_pool *pool = create(config);

	most_at_once(pool);

	int peak = stats(pool).peak_threads;

	destroy(pool);
	return peak;
}

Test(computations, keep_to_the_limit_though_threads_are_parked)
{
	for (int parallelism = 1; parallelism <= 3; parallelism++) {
		struct quay_pool *pool = create(limited(16, 17, parallelism));

		await(most_at_once(pool) <= parallelism);
		destroy(pool);
	}
}

Test(computations, keep_to_a_quota)
{
	pretend_quota(1);

	struct quay_pool *pool = create(sized(16, 16));

	await_eq(most_at_once(pool), 1);
	destroy(pool);
}

Test(computations, keep_to_the_limit_beside_blocked_jobs_and_after_them)
{
	struct quay_pool *pool = create(limited(0, 32, 1));

	assert_ok(quay_lease_run(acquire(pool, 1), gate_wait, &gate));
	await_eq(gate_arrived(&gate), 1);
	hold(pool, &gate, 16);
	await_eq(most_at_once(pool), 1);
	gate_open(&gate);
	await_eq(most_at_once(pool), 1);
	destroy(pool);
}

static void say_so_in_vain(void)
{
	quay_will_block();
	compute_for(QUAY_MS(10));
}

static int threads_for_false_hints(void)
{
	struct quay_pool *pool = create(limited(0, 100, 1));

	most_at_once_after(pool, say_so_in_vain);

	int peak = stats(pool).peak_threads;

	destroy(pool);
	return peak;
}

Test(computations, that_only_say_they_will_block_do_not_grow_the_pool)
{
	await(threads_for_false_hints() <= 20);
}

static atomic_int ending;

static void block_and_compute_again(void *unused)
{
	nap(QUAY_MS(5));
	compute_for(QUAY_MS(5));
	if (!ticks(&ending) && quay_submit(quay_current_pool(), block_and_compute_again, unused) == 0)
		tick(&ran);
}

Test(computations, that_block_first_leave_most_of_a_full_pool_parked)
{
	struct quay_pool *pool = create(limited(100, 100, 2));

	submit_many(pool, 300, block_and_compute_again, NULL);
	await(ticks(&ran) >= 100);
	await(threads_in_state(pool, "parked") >= 70);
	tick(&ending);
	assert_ok(call_abort(pool));
	destroy(pool);
}

Test(computations, a_burst_does_not_grow_the_pool)
{
	/* Beyond the permits: the standby, and the rest of the wave that brought it. */
	await(peak_threads_of_a_burst(limited(0, 100, 2)) <= 2 + 3);
}

Test(computations, a_burst_does_not_grow_a_spinning_pool_on_one_cpu)
{
	struct quay_config config = sized(1, 100);
	char cpu[16];

	snprintf(cpu, sizeof(cpu), "%d", allowed_cpu(allowed_cpus() - 1));
	config.cpus = cpu;
	config.idle = QUAY_IDLE_SPIN;
	config.spin_threads = 4;
	await(peak_threads_of_a_burst(config) <= 1 + 3);

	struct quay_pool *pool = create(config);

	assert_jobs_meet(pool, 4);
	await(threads_in_state(pool, "parked") >= 3);
	destroy(pool);
}

Test(computations, sixteen_that_spin_for_each_other_meet)
{
	static struct meeting meeting = { .parties = 16 };
	struct quay_pool *pool;

	assert_ok(quay_pool_create(NULL, &pool));
	submit_many(pool, 16, meet_spinning, &meeting);
	/* Each takes longer than the last, so each has the whole of our patience. */
	for (int present = 1; present <= 16; present++)
		await(gate_arrived(&meeting.gate) >= present);
	destroy(pool);
}

Test(computations, spinners_meet_on_pinned_threads_of_a_stopping_pool)
{
	static struct meeting meeting = { .parties = 4 };
	struct quay_config config = sized(0, 5);

	config.pin_threads = true;

	struct quay_pool *pool = create(config);

	acquire(pool, 1);
	submit_many(pool, 4, meet_spinning, &meeting);
	destroy(pool);
	assert_eq(gate_arrived(&meeting.gate), 4);
}

Test(computations, short_jobs_get_past_endless_ones)
{
	for (int quota = 1; quota <= 2; quota++) {
		pretend_quota(quota);

		struct quay_pool *pool = create(sized(0, 8));
		int endless = config_of(pool).parallelism;

		submit_many(pool, endless, gate_spin, &gate);
		for (int round = 0; round < 3; round++) {
			int before = ticks(&ran);

			submit_many(pool, 1000, tick, &ran);
			await_eq(ticks(&ran), before + 1000);
		}
		gate_release(&gate, endless);
		destroy(pool);
	}
}

static void compute_until_interrupted(void *unused)
{
	(void)unused;
	tick(&ran);
	while (!quay_interrupted())
		continue;
}

Test(computations, an_abort_cancels_those_that_wait_for_a_permit)
{
	struct quay_config config = limited(4, 4, 1);

	config.max_queued = 6;
	config.on_cancel = ledger_cancel;

	struct quay_pool *pool = create(config);

	assert_eq(fill(pool, compute_until_interrupted, NULL), 10);
	await(ticks(&ran));
	assert_ok(call_abort(pool));
	assert_eq(stats(pool).cancelled, 10 - ticks(&ran));
	assert_ok(quay_pool_start(pool));
	assert_jobs_meet(pool, 4);
	destroy(pool);
}

Test(computations, a_try_and_a_lease_need_no_permit)
{
	struct quay_pool *pool = create(limited(3, 3, 1));

	assert_ok(quay_submit(pool, gate_spin, &gate));
	await_eq(gate_arrived(&gate), 1);
	assert_ok(quay_lease_run(acquire(pool, 1), gate_spin, &gate));
	await_eq(quay_try_execute(pool, gate_spin, &gate), 0);
	await_eq(gate_arrived(&gate), 3);
	gate_open(&gate);
	destroy(pool);
}
