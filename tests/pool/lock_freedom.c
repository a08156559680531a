/* No thread, wherever it stands still, holds up another's submit. A failure here is a timeout. */
#include "support.h"

SUITE(lock_freedom);

#define ROUNDS 25

static struct flood flood;
static struct gate gate;

/* Enough submits to open and list several batches. */
static void assert_submits_return(struct quay_pool *pool)
{
	static const struct quay_job pair[] = { { do_nothing, NULL }, { do_nothing, NULL } };

	for (int i = 0; i < 300; i++) {
		int single = call_submit(pool), batch = quay_submit_batch(pool, pair, 2);
		int try = quay_try_execute(pool, do_nothing, NULL);

		cr_assert(single == 0 || single == -EAGAIN, "submit gave %d", single);
		cr_assert(batch == 0 || batch == -EAGAIN, "a batch gave %d", batch);
		cr_assert(try == 0 || try == -EBUSY, "a try gave %d", try);
	}
	stats(pool);
}

static int a_submitter(struct quay_pool *pool, int round)
{
	(void)pool;
	return errand_tid(&flood.submitters[round % flood.count].errand);
}

static int a_worker(struct quay_pool *pool, int round)
{
	struct quay_thread_info threads[2];

	await(quay_pool_threads(pool, threads, 2) == 2 && threads[round % 2].tid);
	return threads[round % 2].tid;
}

static void freeze_in_a_flood(struct quay_config config, int (*victim)(struct quay_pool *pool, int round))
{
	struct quay_pool *pool = create(config);

	assert_ok(quay_pool_attach(pool));
	flood_start(&flood, pool, 1, offer_any);
	for (int round = 0; round < ROUNDS; round++) {
		flood_await(&flood, 10);
		freeze(victim(pool, round));
		assert_submits_return(pool);
		thaw();
	}
	flood_end(&flood);
	destroy(pool);
}

Test(lock_freedom, a_frozen_submitter_stalls_no_other)
{
	freeze_in_a_flood(sized(2, 2), a_submitter);
}

Test(lock_freedom, nor_at_the_bound)
{
	struct quay_config config = sized(2, 2);

	config.max_queued = 20;
	freeze_in_a_flood(config, a_submitter);
}

Test(lock_freedom, nor_on_a_one_thread_pool)
{
	freeze_in_a_flood(sized(1, 1), a_submitter);
}

Test(lock_freedom, a_frozen_worker_stalls_no_submitter)
{
	freeze_in_a_flood(sized(2, 2), a_worker);
}

static int freeze_in_thread_creation(enum call call)
{
	if (call == CALL_THREAD)
		gate_wait(&gate);
	return 0;
}

Test(lock_freedom, a_frozen_manager_stalls_no_submitter_and_no_worker)
{
	static struct gate first;
	struct quay_pool *pool = create(sized(1, 4));

	hold(pool, &first, 1);
	seam_intercept(freeze_in_thread_creation);
	assert_ok(call_submit(pool));
	await_eq(gate_arrived(&gate), 1);
	assert_submits_return(pool);
	gate_open(&first);
	drain(pool);
	gate_open(&gate);
	destroy(pool);
}

static atomic_int snapshots, enough;

static int read_until_enough(void *pool)
{
	struct quay_thread_info threads[8];
	struct quay_stats snapshot;

	while (!ticks(&enough)) {
		if (quay_pool_stats(pool, &snapshot) != 0 || quay_pool_threads(pool, threads, 8) < 0)
			return -1;
		tick(&snapshots);
	}
	return 0;
}

Test(lock_freedom, a_frozen_reader_holds_up_no_job_growth_or_shrinking)
{
	struct quay_config config = sized(1, 100);
	struct errand reader;

	config.idle_timeout = QUAY_MS(1);

	struct quay_pool *pool = create(config);

	errand_start(&reader, read_until_enough, pool);
	/* Each round needs more threads than any before, so that the thread set has to grow. */
	for (int parties = 2; parties <= 100; parties *= 2) {
		int before = ticks(&snapshots);

		await(ticks(&snapshots) > before);
		freeze(errand_tid(&reader));
		assert_jobs_meet(pool, parties);
		await_eq(stats(pool).threads, 1);
		thaw();
	}
	tick(&enough);
	assert_ok(errand_join(&reader));
	destroy(pool);
}

static uint64_t calls_besides_wakes(void)
{
	uint64_t calls = 0;

	for (enum call call = 0; call < CALL_KINDS; call++)
		calls += call == CALL_WAKE ? 0 : seam_calls_here(call);
	return calls;
}

Test(lock_freedom, submit_makes_no_call_but_a_futex_wake)
{
	struct quay_config config = sized(0, 4);

	config.max_queued = config.queue_capacity;

	struct quay_pool *pool = create(config);

	assert_ok(quay_pool_attach(pool));
	for (int round = 0; round < 3; round++) {
		uint64_t before = calls_besides_wakes();

		assert_submits_return(pool);

		int held = fill(pool, gate_wait, &gate);

		assert_eq(calls_besides_wakes(), before);
		gate_release(&gate, held);
		drain(pool);
		await_all_parked(pool);
	}
	destroy(pool);
}
