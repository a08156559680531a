/* Where a source's jobs run, and how they are counted. */
#include <string.h>

#include "feed.h"

SUITE(placing);

static struct feed feed;
static struct gate gate;
static atomic_int ran, runner = -1;

static void note_runner(void *unused)
{
	(void)unused;
	runner = quay_current_thread();
}

static void note_runner_and_wait(void *arg)
{
	note_runner(NULL);
	gate_wait(arg);
}

static int ask_interrupted(void *unused)
{
	(void)unused;
	return quay_interrupted();
}

Test(placing, a_non_blocking_job_runs_on_the_producer_even_in_a_full_pool)
{
	struct quay_config config = sized(2, 2);

	config.max_queued = 0;

	struct quay_pool *pool = create(config);

	feed_start(&feed, pool);
	hold(pool, &gate, 1);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, note_runner, NULL);
	await_eq(runner, feed.finder);
	assert_eq(stats(pool).submitted, 1);
	assert_eq(feed.refusals, 0);
	gate_open(&gate);
	destroy(pool);
}

Test(placing, a_blocking_job_runs_where_it_was_found_while_another_thread_produces)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = create(sized(3, 3));

	feed_start(&feed, pool);
	await_eq(threads_in_state(pool, "parked"), 2);
	feed_send(&feed, QUAY_YIELD_BLOCKING, note_runner_and_wait, &gate);
	await_eq(runner, feed.finder);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, tick, &ran);
	await_eq(ticks(&ran), 1);
	cr_assert(feed.finder != runner);
	assert_eq(threads_in_state(pool, "leased"), 1);
	assert_eq(stats(pool).leased_threads, 1);
	assert_eq(stats(pool).utilized_threads, 1);
	assert_eq(quay_pool_drain(pool, GLANCE), -ETIMEDOUT);
	gate_open(&gate);
	drain(pool);
	assert_eq(stats(pool).submitted, 1);
	assert_eq(stats(pool).completed, 1);
	destroy(pool);
}

Test(placing, with_no_thread_ready_a_blocking_job_is_queued_and_then_refused)
{
	struct quay_config config = sized(2, 2);

	config.max_queued = 1;

	struct quay_pool *pool = create(config);

	feed_start(&feed, pool);
	hold(pool, &gate, 1);
	feed_send(&feed, QUAY_YIELD_BLOCKING, tick, &ran);
	feed_send(&feed, QUAY_YIELD_BLOCKING, tick, &ran);
	await_eq(feed.refusals, 1);
	assert_eq(feed.last_error, -EAGAIN);
	assert_eq(stats(pool).queued, 1);
	assert_eq(stats(pool).rejected, 1);
	assert_eq(ticks(&ran), 0);
	gate_open(&gate);
	drain(pool);
	assert_eq(ticks(&ran), 1);
	destroy(pool);
}

Test(placing, producing_goes_on_while_every_other_thread_blocks)
{
	struct quay_pool *pool = create(sized(0, 8));

	feed_start(&feed, pool);
	for (int i = 0; i < 20; i++)
		feed_send(&feed, QUAY_YIELD_BLOCKING, gate_wait, &gate);
	await_eq(gate_arrived(&gate), 7);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, tick, &ran);
	await_eq(ticks(&ran), 1);
	gate_open(&gate);
	drain(pool);
	assert_eq(stats(pool).completed, 20);
	destroy(pool);
}

Test(placing, a_hand_over_takes_no_lock)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = create(sized(3, 3));

	feed_start(&feed, pool);
	feed_send(&feed, QUAY_YIELD_AGAIN, NULL, NULL);
	/* The start takes locks, and so does this thread's first look at the pool. */
	await_eq(threads_in_state(pool, "parked"), 2);

	uint64_t locks = seam_calls(CALL_LOCK);
	for (int i = 0; i < 20; i++) {
		await_eq(threads_in_state(pool, "parked"), 2);
		runner = -1;
		feed_send(&feed, QUAY_YIELD_BLOCKING, note_runner, NULL);
		await_eq(runner, feed.finder);
	}
	assert_eq(seam_calls(CALL_LOCK), locks);
	destroy(pool);
}

Test(placing, an_interrupt_of_the_producer_reaches_no_job)
{
	struct quay_pool *pool = create(sized(2, 2));
	enum quay_yield yields[] = { QUAY_YIELD_NON_BLOCKING, QUAY_YIELD_BLOCKING };

	feed.producer = -1;
	feed_start(&feed, pool);
	for (size_t i = 0; i < COUNT_OF(yields); i++) {
		struct errand job = { .run = ask_interrupted };

		await_eq(quay_pool_interrupt(pool, feed.producer), 0);
		feed_send(&feed, yields[i], errand_job, &job);
		assert_eq(errand_result(&job), false);
	}
	destroy(pool);
}

Test(placing, a_job_that_exits_its_thread_does_not_end_the_source)
{
	pretend_cpus(CPUS(0, 3));

	struct quay_pool *pool = create(sized(3, 3));

	feed_start(&feed, pool);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, exit_thread, NULL);
	feed_send(&feed, QUAY_YIELD_BLOCKING, exit_thread, NULL);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, tick, &ran);
	await_eq(ticks(&ran), 1);
	await_eq(stats(pool).threads_retired, 2);
	assert_eq(stats(pool).leased_threads, 1);
	assert_ok(feed_stop(&feed));
	destroy(pool);
}

Test(placing, a_yield_that_makes_no_sense_is_refused)
{
	struct quay_pool *pool = create(sized(0, 2));

	feed_start(&feed, pool);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, NULL, NULL);
	feed_send(&feed, QUAY_YIELD_BLOCKING, NULL, NULL);
	feed_send(&feed, (enum quay_yield)42, tick, &ran);
	await_eq(feed.refusals, 3);
	assert_eq(feed.last_error, -EINVAL);
	assert_eq(ticks(&ran), 0);
	destroy(pool);
}

Test(placing, the_dump_names_the_source)
{
	struct quay_pool *pool = create(sized(0, 2));
	char text[2048];

	feed_start(&feed, pool);
	feed_send(&feed, QUAY_YIELD_AGAIN, NULL, NULL);
	quay_pool_dump(pool, text, sizeof(text));
	cr_assert(strstr(text, "lease \"feed\": threads=1/1 running=1"), "%s", text);
	destroy(pool);
}
