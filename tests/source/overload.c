/* A source never waits for a CPU behind the jobs that it has found. */
#include "feed.h"

SUITE(overload);

static struct feed feed;
static struct gate gate;
static atomic_int ran;

/* Whether a blocking job ran where it was found, with every thread but `awake` parked beforehand. */
static bool hands_over(struct quay_pool *pool, int awake)
{
	int before = gate_arrived(&gate);

	await_eq(threads_in_state(pool, "parked"), stats(pool).threads - awake);
	feed_send(&feed, QUAY_YIELD_BLOCKING, gate_spin, &gate);

	int finder = ticks(&feed.finder);

	await_eq(gate_arrived(&gate), before + 1);
	feed_send(&feed, QUAY_YIELD_AGAIN, NULL, NULL);
	return ticks(&feed.finder) != finder;
}

static void assert_hands_over_for(int cpus)
{
	struct quay_config config = limited(6, 6, 6);

	config.idle = QUAY_IDLE_PARK;

	struct quay_pool *pool = create(config);

	feed_start(&feed, pool);
	for (int awake = 1; awake <= cpus; awake++)
		assert_eq(hands_over(pool, awake), awake < cpus);
	gate_open(&gate);
	destroy(pool);
}

Test(overload, production_is_handed_over_only_while_a_cpu_is_free)
{
	pretend_cpus(CPUS(0, 2));
	assert_hands_over_for(3);
}

Test(overload, production_is_never_handed_over_on_one_cpu)
{
	pretend_cpus(CPUS(0, 0));
	assert_hands_over_for(1);
}

Test(overload, a_cpu_beyond_the_quota_is_not_free)
{
	pretend_cpus(CPUS(0, 7));
	pretend_quota(2);
	assert_hands_over_for(2);
}

static void shed_and_end(int (*end)(struct quay_pool *pool, uint64_t timeout))
{
	enum {
		THREADS = 8,
		QUEUED = 3,
		BOUND = THREADS - 1 + QUEUED,
		OFFERED = BOUND + 5,
	};
	struct quay_config config = sized(THREADS, THREADS);

	config.max_queued = QUEUED;
	config.on_cancel = ledger_cancel;

	struct quay_pool *pool = create(config);

	feed_start(&feed, pool);
	for (int offered = 1; offered <= OFFERED; offered++) {
		feed_send(&feed, QUAY_YIELD_BLOCKING, gate_spin, &gate);
		feed_send(&feed, QUAY_YIELD_NON_BLOCKING, tick, &ran);
		await_eq(ticks(&ran), offered);
	}
	assert_eq(ticks(&feed.refusals), OFFERED - BOUND);
	assert_eq(ticks(&feed.last_error), -EAGAIN);
	assert_eq(stats(pool).rejected, OFFERED - BOUND);
	assert_le(QUEUED, stats(pool).queued);
	assert_eq(end(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(gate_arrived(&gate) + (int)stats(pool).cancelled, BOUND);
	destroy(pool);
}

Test(overload, computations_that_fill_the_pool_are_shed_until_a_stop)
{
	shed_and_end(quay_pool_stop);
}

Test(overload, computations_that_fill_the_pool_are_shed_until_an_abort)
{
	shed_and_end(quay_pool_abort);
}
