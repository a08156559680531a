/* Abort cancels what is queued, and neither it nor stop loses a job that races it. */
#include <sched.h>
#include <unistd.h>

#include "support.h"

SUITE(abort);

static struct gate gate;
static atomic_int ran, cancelled;

static void count_own_cancels(struct quay_job job, void *aborter)
{
	if (job.fn == tick && job.arg == &ran && gettid() == (intptr_t)aborter)
		tick(&cancelled);
}

static struct quay_pool *with_a_backlog(void)
{
	struct quay_config config = sized(2, 2);

	config.on_cancel = count_own_cancels;
	config.user = (void *)(intptr_t)gettid();

	struct quay_pool *pool = create(config);
	struct quay_job jobs[] = { { gate_wait, &gate }, { gate_wait, &gate }, { tick, &ran } };

	/* One job is left in the batch that the workers hold, and the rest wait on the ring. */
	assert_ok(quay_submit_batch(pool, jobs, COUNT_OF(jobs)));
	await_eq(gate_arrived(&gate), 2);
	submit_many(pool, 999, tick, &ran);
	return pool;
}

static void assert_backlog_is_cancelled(struct quay_pool *pool)
{
	assert_eq(quay_pool_abort(pool, QUAY_MS(1)), -ETIMEDOUT);
	assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
	assert_eq(ticks(&cancelled), 1000);
	assert_eq(stats(pool).cancelled, 1000);
	assert_eq(stats(pool).queued, 0);
	assert_eq(quay_pool_state(pool), QUAY_STOPPING);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(stats(pool).completed, 2);
	destroy(pool);
	assert_eq(ticks(&ran), 0);
}

Test(abort, hands_each_queued_job_to_on_cancel_on_the_calling_thread)
{
	assert_backlog_is_cancelled(with_a_backlog());
}

Test(abort, cuts_a_slow_stop_short)
{
	struct quay_pool *pool = with_a_backlog();

	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	assert_eq(ticks(&cancelled), 0);
	assert_backlog_is_cancelled(pool);
}

static void tick_on_cancel(struct quay_job job, void *counter)
{
	(void)job;
	tick(counter);
}

Test(abort, reaches_the_rest_of_a_batch_that_a_worker_has_begun)
{
	struct quay_config config = sized(1, 2);
	struct quay_job jobs[60];

	config.on_cancel = tick_on_cancel;
	config.user = &cancelled;
	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = (struct quay_job){ i == 19 ? gate_wait : do_nothing, &gate };
	for (int round = 1; round <= 5; round++) {
		struct quay_pool *pool = create(config);

		submit_behind_backlog(pool, jobs, COUNT_OF(jobs));
		while (gate_arrived(&gate) < round)
			sched_yield();
		assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
		assert_eq(ticks(&cancelled), 40 * round);
		gate_release(&gate, 1);
		destroy(pool);
		seam_intercept(NULL);
	}
}

static void tick_if_interrupted(void *counter)
{
	if (quay_interrupted())
		tick(counter);
}

Test(abort, without_on_cancel_runs_queued_jobs_interrupted)
{
	struct quay_pool *pool = create(sized(1, 1));

	hold(pool, &gate, 1);
	submit_many(pool, 1000, tick_if_interrupted, &ran);
	assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(ticks(&ran), 1000);
	assert_eq(stats(pool).cancelled, 0);

	assert_ok(quay_pool_start(pool));
	submit_many(pool, 10, tick_if_interrupted, &ran);
	destroy(pool);
	assert_eq(ticks(&ran), 1000);
}

static int submit_once_interrupted(void *pool)
{
	return call_submit(pool) || call_sleep(NULL) != -EINTR ? 0 : call_submit(pool);
}

Test(abort, refuses_what_its_own_jobs_submit)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand job = { .run = submit_once_interrupted, .arg = pool };

	assert_ok(quay_submit(pool, errand_job, &job));
	await_eq(stats(pool).completed, 1);
	assert_ok(call_abort(pool));
	assert_eq(errand_result(&job), -ESHUTDOWN);
	destroy(pool);
}

static int use_the_pool_once_released(void *pool)
{
	gate_wait(&gate);
	return quay_current_pool() == pool && quay_interrupt_fd() >= 0 && quay_pool_dump(pool, NULL, 0) > 0;
}

Test(abort, frees_nothing_under_a_job_that_ignores_it)
{
	struct quay_pool *pool = create(sized(1, 1));
	struct errand job = { .run = use_the_pool_once_released, .arg = pool };

	assert_ok(quay_submit(pool, errand_job, &job));
	await_eq(gate_arrived(&gate), 1);
	assert_eq(quay_pool_abort(pool, QUAY_MS(1)), -ETIMEDOUT);
	assert_eq(stats(pool).utilized_threads, 1);
	gate_open(&gate);
	assert_eq(errand_result(&job), true);
	destroy(pool);
}

static struct tally race_submitters_against(int (*end)(void *pool))
{
	static struct flood flood;
	struct quay_config config = sized(1, 4);

	config.on_cancel = ledger_cancel;
	config.max_queued = 2000;

	struct quay_pool *pool = create(config);

	flood_start(&flood, pool, 3, offer_any);
	for (int round = 0; round < 20; round++) {
		assert_ok(quay_pool_start(pool));
		flood_await(&flood, 100);
		assert_ok(end(pool));

		struct quay_stats stopped = stats(pool);

		assert_eq(stopped.completed + stopped.cancelled, stopped.submitted);
	}

	struct tally tally = flood_end(&flood);

	assert_eq(stats(pool).completed, tally.ran);
	assert_eq(stats(pool).cancelled, tally.cancelled);
	destroy(pool);
	return tally;
}

Test(abort, a_submit_that_races_it_is_refused_run_or_cancelled)
{
	race_submitters_against(call_abort);
}

Test(abort, a_submit_that_races_a_stop_is_refused_or_run)
{
	assert_eq(race_submitters_against(call_stop).cancelled, 0);
}
