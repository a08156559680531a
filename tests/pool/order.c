/* The order in which jobs leave the queue. Only one worker is ever free, so it is the order they run in. */
#include "support.h"

SUITE(order);

/* The size of the queue's batches, by which one submitter may overtake another. */
#define BATCH 256

static struct gate forever, until_queued;
static atomic_int ran, out_of_turn;

static void run_in_turn(void *turn)
{
	if (ticks(&ran) != (intptr_t)turn)
		tick(&out_of_turn);
	tick(&ran);
}

static void assert_ran_in_turn(struct quay_pool *pool, int jobs)
{
	gate_open(&until_queued);
	await_eq(ticks(&ran), jobs);
	assert_eq(ticks(&out_of_turn), 0);
	gate_open(&forever);
	destroy(pool);
}

/* A pool that does not keep the exact order of a one-thread pool. */
static struct quay_pool *pool_with_one_free_worker(void)
{
	struct quay_pool *pool = create(sized(2, 2));

	hold(pool, &forever, 1);
	return pool;
}

Test(order, one_submitters_jobs_keep_theirs)
{
	struct quay_pool *pool = pool_with_one_free_worker();
	uint64_t seed = 1;

	for (intptr_t turn = 0; turn < 20000; turn++) {
		assert_ok(quay_submit(pool, run_in_turn, (void *)turn));
		/* Lets the worker catch up, so that some jobs are handed off and some wake it. */
		if (random_below(&seed, 200) == 0)
			nap(1);
	}
	assert_ran_in_turn(pool, 20000);
}

Test(order, a_batch_keeps_its_own_among_single_jobs)
{
	static struct quay_job jobs[3 * BATCH];
	struct quay_pool *pool = pool_with_one_free_worker();
	intptr_t turn = 0;

	for (size_t count = 0; count <= COUNT_OF(jobs); count += BATCH / 8) {
		assert_ok(quay_submit(pool, run_in_turn, (void *)turn++));
		for (size_t i = 0; i < count; i++)
			jobs[i] = (struct quay_job){ run_in_turn, (void *)turn++ };
		assert_ok(quay_submit_batch(pool, jobs, count));
	}
	assert_ran_in_turn(pool, (int)turn);
}

enum {
	RELAY_RUNNERS = 3,
	RELAY_JOBS = 3000
};

static struct relay {
	struct quay_pool *pool;
	struct gate batons[RELAY_RUNNERS];
	intptr_t turn;
	uint64_t seed;
} relay;

/* Submits a few jobs whenever it has the baton, then passes it on. */
static int run_relay(void *baton)
{
	int error = 0;

	for (bool more = true; more;) {
		gate_wait(baton);
		for (uint32_t jobs = 1 + random_below(&relay.seed, 8); jobs && relay.turn < RELAY_JOBS;
		     jobs--)
			error |= quay_submit(relay.pool, run_in_turn, (void *)relay.turn++);
		more = relay.turn < RELAY_JOBS;
		gate_release(&relay.batons[((struct gate *)baton - relay.batons + 1) % RELAY_RUNNERS], 1);
	}
	return error;
}

static void submit_in_relay(struct quay_pool *pool)
{
	struct errand runners[RELAY_RUNNERS];

	relay.pool = pool;
	for (int i = 0; i < RELAY_RUNNERS; i++)
		errand_start(&runners[i], run_relay, &relay.batons[i]);
	gate_release(&relay.batons[0], 1);
	for (int i = 0; i < RELAY_RUNNERS; i++)
		assert_ok(errand_join(&runners[i]));
}

Test(order, is_exact_across_submitters_on_one_thread)
{
	struct quay_pool *pool = create(sized(1, 1));

	submit_in_relay(pool);
	assert_ran_in_turn(pool, RELAY_JOBS);
}

Test(order, is_exact_through_a_backlog_on_one_thread)
{
	struct quay_pool *pool = create(sized(1, 1));

	hold(pool, &until_queued, 1);
	submit_in_relay(pool);
	assert_ran_in_turn(pool, RELAY_JOBS);
}

static int count_those_before(void *unused)
{
	(void)unused;
	return ticks(&ran);
}

static struct errand latecomer = { .run = count_those_before };

static int submit_latecomer(void *pool)
{
	return quay_submit(pool, errand_job, &latecomer);
}

Test(order, a_job_is_overtaken_by_about_one_batch)
{
	struct quay_pool *pool = pool_with_one_free_worker();

	hold(pool, &until_queued, 1);
	submit_many(pool, 1, tick, &ran);
	assert_ok(on_a_new_thread(submit_latecomer, pool));
	submit_many(pool, 40 * BATCH, tick, &ran);
	gate_open(&until_queued);
	assert_le(errand_result(&latecomer), 2 * BATCH);
	gate_open(&forever);
	destroy(pool);
}

static void respawn_until_the_latecomer_ran(void *refusals)
{
	tick(&ran);
	if (!errand_done(&latecomer) &&
	    quay_submit(quay_current_pool(), respawn_until_the_latecomer_ran, refusals))
		tick(refusals);
}

Test(order, an_endless_chain_starves_nobody)
{
	static atomic_int refusals;
	struct quay_pool *pool = pool_with_one_free_worker();

	submit_many(pool, 1, respawn_until_the_latecomer_ran, &refusals);
	await(ticks(&ran) > BATCH);
	assert_ok(submit_latecomer(pool));

	int before = ticks(&ran);

	assert_le(errand_result(&latecomer), before + 2 * BATCH);
	gate_open(&forever);
	destroy(pool);
	assert_eq(ticks(&refusals), 0);
}
