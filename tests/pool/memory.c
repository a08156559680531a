/* What a pool allocates, when, and what it gives back. */
#include <unistd.h>

#include "support.h"

SUITE(memory);

#define MEGABYTE (1 << 20)
#define BACKLOG 1000000

static struct gate gate;
static atomic_int ran;

static struct quay_pool *blocked(struct quay_config config)
{
	struct quay_pool *pool = create(config);

	hold(pool, &gate, config.max_threads);
	return pool;
}

Test(memory, an_idle_default_pool_holds_under_a_megabyte)
{
	size_t before = memory_in_use();
	struct quay_pool *pool;

	assert_ok(quay_pool_create(NULL, &pool));
	assert_jobs_meet(pool, 8);
	assert_le(memory_in_use(), before + MEGABYTE);
	destroy(pool);
}

Test(memory, a_backlog_costs_24_bytes_a_job_and_is_given_back)
{
	struct quay_pool *pool = blocked(sized(2, 2));
	size_t before = memory_in_use();

	set_idle_timeout(pool, SHORT_IDLE);
	submit_many(pool, BACKLOG, do_nothing, NULL);
	assert_le(before + BACKLOG * sizeof(struct quay_job) / 2, memory_in_use());
	assert_le(memory_in_use(), before + BACKLOG * 24);
	gate_open(&gate);
	drain(pool);
	await(memory_in_use() < before + MEGABYTE);
	assert_jobs_meet(pool, 2);
	destroy(pool);
}

/* The least CPU time that a thousand submits took, in `runs` runs. Other load can only raise the rest. */
static uint64_t cheapest_thousand(struct quay_pool *pool, int runs)
{
	uint64_t cheapest = UINT64_MAX;

	while (runs--) {
		uint64_t start = cpu_time_of(gettid());

		submit_many(pool, 1000, do_nothing, NULL);

		uint64_t cost = cpu_time_of(gettid()) - start;

		cheapest = cost < cheapest ? cost : cheapest;
	}
	return cheapest;
}

Test(memory, a_submit_costs_no_more_behind_a_million_jobs)
{
	struct quay_pool *pool = blocked(sized(2, 2));

	submit_many(pool, 20000, do_nothing, NULL);

	uint64_t early = cheapest_thousand(pool, 80);

	submit_many(pool, BACKLOG - 200000, do_nothing, NULL);
	/* A cost in proportion to the backlog would be 45 times as high. */
	assert_le(cheapest_thousand(pool, 100), 8 * early);
	gate_open(&gate);
	destroy(pool);
}

static uint64_t acquisitions(void)
{
	return seam_calls(CALL_ALLOCATE) + seam_calls(CALL_MAP) + seam_calls(CALL_THREAD);
}

static int submit_from_a_job(void *pool)
{
	return quay_submit_wait(pool, do_nothing, NULL, PATIENCE);
}

Test(memory, a_fixed_pool_allocates_nothing_after_start)
{
	static struct flood flood;
	struct quay_config config = sized(3, 3);

	config.queue_capacity = config.max_queued = 3000;

	struct quay_pool *pool = create(config);

	assert_ok(quay_pool_attach(pool));
	flood_start(&flood, pool, 3, offer_any);

	uint64_t before = acquisitions();

	flood_await(&flood, 100000);
	flood_end(&flood);
	assert_ok(in_job(pool, submit_from_a_job, pool));
	drain(pool);
	assert_eq(fill(pool, gate_wait, &gate), 3003);
	assert_eq(stats(pool).threads, 3);
	assert_eq(acquisitions(), before);
	gate_open(&gate);
	destroy(pool);
}

Test(memory, running_out_refuses_new_jobs_and_loses_none)
{
	static struct quay_job jobs[1000];
	struct quay_pool *pool = blocked(sized(2, 2));
	int accepted = 0, error;

	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = (struct quay_job){ tick, &ran };
	seam_intercept(refuse_memory);
	while ((error = quay_submit_batch(pool, jobs, COUNT_OF(jobs))) == 0)
		accepted += (int)COUNT_OF(jobs);
	assert_eq(error, -ENOMEM);
	while ((error = quay_submit(pool, tick, &ran)) == 0)
		accepted++;
	assert_eq(error, -ENOMEM);
	assert_le(config_of(pool).queue_capacity, accepted);
	assert_eq(stats(pool).queued, accepted);
	seam_intercept(NULL);
	submit_many(pool, 10000, tick, &ran);
	gate_open(&gate);
	destroy(pool);
	assert_eq(ticks(&ran), accepted + 10000);
}

static void continue_the_chain(void *pool)
{
	tick(&ran);
	if (ticks(&ran) < BACKLOG / 4 && quay_submit(pool, continue_the_chain, pool) != 0)
		gate_wait(&gate);
}

/* For exact order each link of a chain may be listed by itself, which walks far along the ring. */
Test(memory, a_one_thread_pool_gives_back_its_ring)
{
	struct quay_pool *pool = create(sized(1, 1));
	size_t before = memory_in_use();

	for (int round = 0; round < 2; round++) {
		atomic_store_explicit(&ran, 0, memory_order_relaxed);
		assert_ok(quay_submit(pool, continue_the_chain, pool));
		drain(pool);
		assert_eq(ticks(&ran), BACKLOG / 4);
		if (round == 0)
			await(memory_in_use() < before + MEGABYTE / 4);
	}
	destroy(pool);
}
