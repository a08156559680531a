/* Sources that produce as fast as they can, while they are watched, resized and stopped. */
#include "support.h"

SUITE(races);

struct spring {
	struct quay_source *source;
	struct ledger *ledger;
	uint64_t seed;           /* plain, so that ThreadSanitizer checks each hand-over */
	struct quay_job pending; /* yielded, and not refused so far */
	int last_producer;
	atomic_int inside, overlaps, hand_overs, jobs;
};

static void settle_pending(struct spring *spring, int error)
{
	if (spring->pending.fn)
		ledger_record(spring->pending, error);
	spring->pending.fn = NULL;
}

static enum quay_yield produce(struct quay_source *source, struct quay_job *job, void *user)
{
	struct spring *spring = user;

	(void)source;
	/* Relaxed, or the counting itself would order the producers. */
	if (atomic_fetch_add_explicit(&spring->inside, 1, memory_order_relaxed))
		spring->overlaps++;
	if (spring->last_producer != quay_current_thread())
		atomic_fetch_add_explicit(&spring->hand_overs, 1, memory_order_relaxed);
	spring->last_producer = quay_current_thread();
	settle_pending(spring, 0);
	*job = spring->pending = ledger_issue(spring->ledger);

	bool blocking = random_below(&spring->seed, 4);
	/* Without a pause now and then, no worker would ever be ready. */
	if (random_below(&spring->seed, 16) == 0)
		nap(QUAY_US(1));
	atomic_fetch_add_explicit(&spring->jobs, 1, memory_order_relaxed);
	atomic_fetch_sub_explicit(&spring->inside, 1, memory_order_relaxed);
	return blocking ? QUAY_YIELD_BLOCKING : QUAY_YIELD_NON_BLOCKING;
}

static void refused(struct quay_job job, int error, void *user)
{
	(void)job;
	settle_pending(user, error);
}

static void spring_start(struct spring *spring, struct quay_pool *pool, uint64_t seed)
{
	struct quay_source_ops ops = { produce, refused };

	*spring = (struct spring){ .ledger = ledger_open(), .seed = seed };
	assert_ok(quay_source_start(pool, "spring", &ops, spring, &spring->source));
}

static void spring_end(struct spring *spring, struct quay_pool *pool)
{
	struct tally tally = { 0 };

	assert_ok(quay_source_stop(spring->source, PATIENCE));
	settle_pending(spring, 0);
	drain(pool);
	ledger_close(spring->ledger, &tally);
	assert_balanced(tally);
	assert_eq(spring->overlaps, 0);
}

static struct quay_pool *create_small_pool(void)
{
	struct quay_config config = sized(2, 6);

	/* Production is handed over only while a CPU is free. */
	pretend_cpus(CPUS(0, 3));
	config.max_queued = 4;
	config.reserved_threads = 1;
	config.idle_timeout = QUAY_MS(1);
	config.on_cancel = ledger_cancel;
	return create(config);
}

Test(races, one_thread_produces_and_one_is_leased_through_every_hand_over)
{
	struct quay_pool *pool = create_small_pool();
	struct spring spring;

	spring_start(&spring, pool, 1);
	for (int round = 0; spring.hand_overs < 2000; round++) {
		assert_eq(stats(pool).leased_threads, 1);
		if (round % 16 == 0)
			assert_ok(resize(pool, 2, 3 + round / 16 % 4));
		nap(QUAY_US(20));
	}
	spring_end(&spring, pool);
	assert_eq(stats(pool).submitted, stats(pool).completed);
	destroy(pool);
}

Test(races, stopping_a_source_loses_no_job)
{
	struct quay_pool *pool = create_small_pool();
	struct spring spring;

	for (int round = 0; round < 100; round++) {
		spring_start(&spring, pool, (uint64_t)round + 1);
		await(spring.jobs >= round);
		spring_end(&spring, pool);
		assert_eq(stats(pool).leased_threads, 0);
	}
	destroy(pool);
}

Test(races, stopping_or_aborting_the_pool_loses_no_job)
{
	struct quay_pool *pool = create_small_pool();
	struct spring springs[2];

	for (int round = 0; round < 50; round++) {
		assert_ok(quay_pool_start(pool));
		spring_start(&springs[0], pool, (uint64_t)round + 1);
		spring_start(&springs[1], pool, (uint64_t)round + 1000);
		await(springs[1].jobs >= round);
		assert_ok(round % 2 ? call_stop(pool) : call_abort(pool));
		spring_end(&springs[0], pool);
		spring_end(&springs[1], pool);
	}
	destroy(pool);
}
