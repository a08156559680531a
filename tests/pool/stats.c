/* The gauges, the counters and the list of threads. stats() checks the identities of every snapshot. */
#include "support.h"

SUITE(stats);

static struct gate gate;

static struct quay_pool *with_reserve_and_busy_lease(void)
{
	struct quay_config config = sized(0, 100);

	config.reserved_threads = 7;

	struct quay_pool *pool = create(config);
	struct quay_lease *lease = acquire(pool, 5);

	for (int i = 0; i < 3; i++)
		assert_ok(quay_lease_run(lease, gate_wait, &gate));
	await_eq(gate_arrived(&gate), 3);
	return pool;
}

/* A worker that was woken in vain is not ready until it has found that out. */
static struct quay_stats settled(struct quay_pool *pool, int utilized)
{
	struct quay_stats now;

	await((now = stats(pool), now.available_reserved_threads == 7 && now.utilized_threads == utilized));
	return now;
}

Test(stats, tell_leased_reserved_and_utilized_threads_apart)
{
	struct quay_pool *pool = with_reserve_and_busy_lease();

	hold(pool, &gate, 6);

	struct quay_stats now = settled(pool, 6);

	assert_eq(now.leased_threads, 5);
	assert_eq(now.busy_threads, 11);
	assert_eq(now.max_available_threads, 95);
	assert_le(5 + 6 + 7, now.threads);
	cr_assert_float_eq(now.utilization, 6.0 / 95, 1e-9);
	gate_open(&gate);
	destroy(pool);
}

Test(stats, leases_and_the_reserve_are_not_utilization)
{
	struct quay_pool *pool = with_reserve_and_busy_lease();

	cr_assert(settled(pool, 0).utilization <= 0);
	gate_open(&gate);
	destroy(pool);
}

Test(stats, low_on_threads_follows_its_threshold)
{
	struct quay_pool *pool = create(sized(1, 4));
	struct quay_config config = config_of(pool);

	hold(pool, &gate, 2);
	cr_assert(!stats(pool).low_on_threads);
	hold(pool, &gate, 1);
	cr_assert(stats(pool).low_on_threads);
	config.low_threads_threshold = 0;
	assert_ok(quay_pool_set_config(pool, &config));
	cr_assert(!stats(pool).low_on_threads);
	submit_many(pool, 10, gate_wait, &gate);
	cr_assert(stats(pool).low_on_threads);
	gate_open(&gate);
	destroy(pool);
}

Test(stats, peaks_outlast_the_load)
{
	struct quay_config config = sized(0, 3);

	config.idle_timeout = QUAY_MS(1);

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 3);
	submit_many(pool, 700, do_nothing, NULL);
	assert_eq(stats(pool).queued, 700);
	gate_open(&gate);
	await_eq(stats(pool).threads, 0);
	assert_eq(stats(pool).peak_queued, 700);
	assert_eq(stats(pool).peak_threads, 3);
	destroy(pool);
}

Test(stats, a_backlog_that_nobody_read_counts_though_threads_are_parked)
{
	static struct quay_job jobs[30];
	struct quay_pool *pool = create(limited(40, 41, 1));

	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = (struct quay_job){ do_nothing, NULL };
	await_all_parked(pool);
	assert_ok(quay_submit_batch(pool, jobs, COUNT_OF(jobs)));
	drain(pool);
	assert_le(1, stats(pool).peak_queued);
	assert_le(stats(pool).peak_queued, COUNT_OF(jobs));
	destroy(pool);
}

Test(stats, count_hand_offs_and_tries)
{
	struct quay_config config = sized(2, 2);

	config.idle = QUAY_IDLE_SPIN;

	struct quay_pool *pool = create(config);

	for (int round = 0; round < 20; round++) {
		assert_ok(call_submit(pool));
		await_eq(quay_try_execute(pool, do_nothing, NULL), 0);
		drain(pool);
	}
	assert_eq(stats(pool).submitted, 40);
	assert_eq(stats(pool).completed, 40);
	assert_eq(stats(pool).queued, 0);
	destroy(pool);
}

Test(stats, a_program_built_with_a_shorter_struct_works)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_stats older = { .spawn_failures = 77 };
	int ids[3] = { -1, -1, -1 };

	assert_ok(quay_pool_stats_sized(pool, &older, offsetof(struct quay_stats, spawn_failures)));
	assert_eq(older.threads, 2);
	assert_eq(older.spawn_failures, 77);
	assert_eq(quay_pool_threads_sized(pool, (void *)ids, 2, sizeof(int)), 2);
	assert_eq(ids[0] + ids[1], 0 + 1);
	assert_eq(ids[2], -1);
	destroy(pool);
}

static int hold_and_tell_id(void *unused)
{
	(void)unused;
	gate_wait(&gate);
	return quay_current_thread();
}

Test(stats, describe_each_thread)
{
	struct quay_config config = sized(1, 1);
	struct errand job = { .run = hold_and_tell_id };
	struct quay_thread_info thread;

	config.name = "crane";

	struct quay_pool *pool = create(config);

	submit_many(pool, 5, do_nothing, NULL);
	assert_ok(quay_submit(pool, errand_job, &job));
	await_eq(gate_arrived(&gate), 1);
	assert_eq(quay_pool_threads(pool, &thread, 1), 1);
	assert_eq(thread.tid, errand_tid(&job));
	assert_eq(thread.completed, 5);
	cr_assert_str_eq(thread.name, "crane-0");
	cr_assert_str_eq(thread.state, "running");
	cr_assert(thread.job.fn == errand_job && thread.job.arg == &job);
	gate_open(&gate);
	assert_eq(errand_result(&job), thread.id);
	await_all_parked(pool);
	assert_eq(quay_pool_threads(pool, &thread, 1), 1);
	cr_assert(!thread.job.fn);
	destroy(pool);
}

Test(stats, a_short_list_of_threads_still_gives_their_number)
{
	struct quay_pool *pool = create(sized(5, 5));
	struct quay_thread_info threads[3] = { [2].id = -7 };

	assert_eq(quay_pool_threads(pool, NULL, 0), 5);
	assert_eq(quay_pool_threads(pool, threads, 2), 5);
	assert_eq(threads[2].id, -7);
	destroy(pool);
}

static void assert_no_counter_fell(struct quay_stats before, struct quay_stats now)
{
	assert_le(before.submitted, now.submitted);
	assert_le(before.completed, now.completed);
	assert_le(before.cancelled, now.cancelled);
	assert_le(before.rejected, now.rejected);
	assert_le(before.peak_queued, now.peak_queued);
	assert_le(before.peak_threads, now.peak_threads);
	assert_le(before.threads_started, now.threads_started);
	assert_le(before.threads_retired, now.threads_retired);
}

/* Leases, resizes and restarts. */
static int churn(void *pool)
{
	struct quay_config config;
	struct quay_lease *lease;
	int error = quay_pool_get_config(pool, &config);

	for (int round = 0; round < 12 && !error; round++) {
		config.max_threads = round % 2 ? 4 : 12;
		error = quay_pool_set_config(pool, &config) ||
		        quay_lease_acquire(pool, "test", 3, PATIENCE, &lease) ||
		        quay_lease_run(lease, do_nothing, NULL) || quay_sleep(QUAY_MS(1)) ||
		        quay_lease_release(lease, PATIENCE) ||
		        (round % 3 == 0 && (call_abort(pool) || call_start(pool)));
	}
	return error;
}

Test(stats, hold_together_in_every_snapshot_under_load)
{
	static struct flood flood;
	struct quay_config config = sized(1, 12);
	struct errand churner;

	config.reserved_threads = 2;
	config.idle_timeout = QUAY_US(200);
	config.max_queued = 500;
	config.on_cancel = ledger_cancel;

	struct quay_pool *pool = create(config);

	flood_start(&flood, pool, 2, offer_any);
	errand_start(&churner, churn, pool);
	for (struct quay_stats before = stats(pool), now; !errand_done(&churner); before = now) {
		now = stats(pool);
		assert_no_counter_fell(before, now);
		assert_eq(now.low_on_threads,
		          now.max_threads - now.threads + now.ready_threads - (int64_t)now.queued <= 1);
	}
	assert_ok(errand_join(&churner));

	struct tally tally = flood_end(&flood);

	assert_eq(stats(pool).submitted, tally.accepted);
	destroy(pool);
}
