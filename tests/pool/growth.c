/* A pool adds threads for jobs that block, and no more than they need. */
#include "support.h"

SUITE(growth);

static struct gate gate;

static void await_gauges(struct quay_pool *pool, int threads, int idle, int queued)
{
	struct quay_stats now;

	await((now = stats(pool),
	       now.threads == threads && now.idle_threads == idle && now.queued == (uint64_t)queued));
}

Test(growth, goes_from_min_to_max_and_back)
{
	static const int gauges[][3] = { { 2, 1, 0 }, { 2, 0, 0 }, { 3, 0, 0 }, { 4, 0, 0 }, { 4, 0, 1 } };
	struct quay_config config = sized(2, 4);

	config.idle_timeout = SHORT_IDLE;

	struct quay_pool *pool = create(config);

	assert_eq(stats(pool).threads, 2);
	await_gauges(pool, 2, 2, 0);
	for (size_t i = 0; i < COUNT_OF(gauges); i++) {
		assert_ok(quay_submit(pool, gate_wait, &gate));
		await_gauges(pool, gauges[i][0], gauges[i][1], gauges[i][2]);
	}
	await_eq(gate_arrived(&gate), 4);
	assert_stays(gate_arrived(&gate), 4);
	gate_release(&gate, 1);
	await_eq(gate_arrived(&gate), 5);
	await_gauges(pool, 4, 0, 0);
	gate_open(&gate);
	await_gauges(pool, 2, 2, 0);
	assert_stays(stats(pool).threads, 2);
	assert_eq(stats(pool).peak_threads, 4);
	destroy(pool);
}

Test(growth, resumes_after_a_worker_retired)
{
	struct quay_config config = sized(1, 10);

	config.idle_timeout = SHORT_IDLE;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 3);
	gate_release(&gate, 1);
	await_gauges(pool, 2, 0, 0);
	hold(pool, &gate, 1);
	await_gauges(pool, 3, 0, 0);
	gate_open(&gate);
	destroy(pool);
}

Test(growth, a_burst_gets_one_thread_per_held_job)
{
	struct quay_pool *pool = create(sized(0, 100));

	hold(pool, &gate, 20);
	assert_stays(stats(pool).threads_started, 20);
	gate_open(&gate);
	destroy(pool);
}

static int create_slowly(enum call call)
{
	if (call == CALL_THREAD)
		gate_wait(&gate);
	return 0;
}

Test(growth, slow_creation_spawns_no_crowd)
{
	static atomic_int ran;
	struct quay_pool *pool = create(sized(0, 100));

	seam_intercept(create_slowly);
	assert_ok(quay_submit(pool, tick, &ran));
	await_eq(gate_arrived(&gate), 1);
	assert_stays(gate_arrived(&gate), 1);
	gate_open(&gate);
	await_eq(ticks(&ran), 1);
	assert_stays(gate_arrived(&gate), 1);
	assert_eq(stats(pool).threads, 1);
	destroy(pool);
}

Test(growth, jobs_under_the_spawn_threshold_get_threads_once_they_stand_still)
{
	struct quay_config config = sized(0, 4);

	config.spawn_threshold = 100;

	struct quay_pool *pool = create(config);

	assert_jobs_meet(pool, 4);
	destroy(pool);
}

static atomic_int refused;

static int refuse_half_of_the_threads(enum call call)
{
	static _Thread_local uint64_t seed;

	if (call != CALL_THREAD || random_below(&seed, 2))
		return 0;
	tick(&refused);
	return EAGAIN;
}

Test(growth, counts_stay_true_when_some_threads_are_refused)
{
	struct quay_pool *pool = create(sized(0, 8));

	seam_intercept(refuse_half_of_the_threads);
	assert_jobs_meet(pool, 8);
	assert_le(1, ticks(&refused));
	await_eq(stats(pool).spawn_failures, ticks(&refused));
	assert_eq(stats(pool).threads, 8);
	await_eq(stats(pool).threads_started, 8);
	await_eq(new_thread_count(), 8 + 1);
	destroy(pool);
}

Test(growth, resumes_by_itself_once_the_system_has_threads_again)
{
	static atomic_int ran;
	struct quay_pool *pool = create(sized(0, 4));

	seam_intercept(refuse_threads);
	submit_many(pool, 3, tick, &ran);
	await(stats(pool).spawn_failures >= 2);
	assert_eq(stats(pool).queued, 3);
	seam_intercept(NULL);
	await_eq(ticks(&ran), 3);
	destroy(pool);
}

Test(growth, the_threads_that_exist_do_the_work_of_those_refused)
{
	static atomic_int ran;
	struct quay_pool *pool = create(sized(1, 4));

	hold(pool, &gate, 1);
	seam_intercept(refuse_threads);
	submit_many(pool, 1000, tick, &ran);
	await(stats(pool).spawn_failures >= 1);
	gate_open(&gate);
	destroy(pool);
	assert_eq(ticks(&ran), 1000);
}
