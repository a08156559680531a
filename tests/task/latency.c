/* The histograms, against what the jobs themselves measure. */
#include <stdlib.h>

#include "spy.h"

SUITE(latency);

static struct gate gate;
static struct quay_latency waits, runs;

static struct quay_config recording(int threads)
{
	struct quay_config config = sized(threads, threads);

	config.record_latency = true;
	return config;
}

static void read_latency(struct quay_pool *pool)
{
	drain(pool);
	assert_ok(quay_pool_latency(pool, &waits, &runs));
}

Test(latency, is_zero_unless_it_is_recorded)
{
	struct quay_pool *pool = create(sized(1, 1));

	submit_many(pool, 10, do_nothing, NULL);
	read_latency(pool);
	assert_eq(waits.count + runs.count + runs.max, 0);
	assert_ok(quay_pool_latency(pool, NULL, NULL));
	assert_eq(quay_pool_latency(NULL, &waits, &runs), -EINVAL);
	destroy(pool);
}

Test(latency, every_job_of_every_kind_is_a_sample_at_a_low_rate)
{
	static const struct quay_job pair[] = { { do_nothing, NULL }, { do_nothing, NULL } };
	static struct spy task, ordered, timed;
	struct quay_pool *pool = create(recording(2));

	await_all_parked(pool);
	assert_ok(quay_try_execute(pool, do_nothing, NULL));
	submit_many(pool, 500, do_nothing, NULL);
	assert_ok(quay_submit_batch(pool, pair, 2));
	assert_ok(quay_submit_wait(pool, do_nothing, NULL, PATIENCE));
	ordered.task.strand = new_strand(pool);
	assert_ok(quay_task_submit(pool, waited(&task)));
	assert_ok(quay_task_submit(pool, waited(&ordered)));
	assert_ok(quay_task_schedule(pool, waited(&timed), QUAY_MS(1), 0));
	assert_ok(task_status(&timed.task));
	read_latency(pool);
	assert_eq(waits.count, 507);
	assert_eq(runs.count, 507);
	assert_ok(quay_strand_destroy(ordered.task.strand));
	destroy(pool);
}

/* The library reads its clock between two of ours: one before the job, and one inside it. */
#define JOBS 200
static uint64_t before_submit[JOBS], after_submit[JOBS], began[JOBS + 1], ended[JOBS + 1];

static void spin_by_number(void *arg)
{
	uintptr_t number = (uintptr_t)arg;

	began[number] = quay_now();
	while ((ended[number + 1] = quay_now()) < began[number] + QUAY_US(number + 1))
		continue;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void assert_between(struct quay_latency latency, uint64_t *least, uint64_t *most)
{
	const uint64_t got[] = { latency.p50, latency.p90, latency.p99, latency.p999, latency.max };
	const int ranks[] = { 100, 180, 198, 200, 200 };
	uint64_t least_total = 0, most_total = 0;

	qsort(least, JOBS, sizeof(*least), compare_times);
	qsort(most, JOBS, sizeof(*most), compare_times);
	for (size_t i = 0; i < COUNT_OF(got); i++) {
		assert_le(least[ranks[i] - 1] * 97 / 100, got[i]);
		assert_le(got[i], most[ranks[i] - 1] * 103 / 100);
	}
	for (int i = 0; i < JOBS; i++)
		least_total += least[i], most_total += most[i];
	assert_le(least_total / JOBS, latency.mean);
	assert_le(latency.mean, most_total / JOBS);
}

static void hold_thread(int thread_id, void *user)
{
	(void)thread_id;
	gate_wait(user);
}

Test(latency, percentiles_are_within_three_percent)
{
	uint64_t least[JOBS], most[JOBS];
	struct quay_config config = recording(1);

	config.min_threads = 0;
	config.on_thread_start = hold_thread;
	config.user = &gate;

	struct quay_pool *pool = create(config);

	for (uintptr_t i = 0; i < JOBS; i++) {
		before_submit[i] = quay_now();
		assert_ok(quay_submit(pool, spin_by_number, (void *)i));
		after_submit[i] = quay_now();
	}
	ended[0] = quay_now();
	gate_open(&gate);
	read_latency(pool);
	began[JOBS] = quay_now();
	for (int i = 0; i < JOBS; i++)
		least[i] = ended[i] - after_submit[i], most[i] = began[i] - before_submit[i];
	assert_between(waits, least, most);
	for (int i = 0; i < JOBS; i++)
		least[i] = ended[i + 1] - began[i], most[i] = began[i + 1] - ended[i];
	assert_between(runs, least, most);
	destroy(pool);
}

static void take_a_while(void *unused)
{
	(void)unused;
	for (uint64_t until = quay_now() + QUAY_US(50); quay_now() < until;)
		continue;
}

Test(latency, samples_of_a_flood_are_weighted)
{
	struct quay_pool *pool = create(recording(2));

	/* Each slow job is a sample, and there are more of them than samples of the flood's first part. */
	submit_many(pool, 1000, take_a_while, NULL);
	drain(pool);
	submit_many(pool, 200000, do_nothing, NULL);
	read_latency(pool);
	assert_le(201000 - 8192, runs.count);
	assert_le(runs.count, 201000 + 8192);
	assert_le(runs.p90, QUAY_US(45));
	assert_le(QUAY_US(48), runs.p999);
	destroy(pool);
}

static void run_dropped(struct quay_job job, void *user)
{
	if (job.fn == tick && job.arg == user)
		tick(user);
}

Test(latency, on_cancel_gets_the_users_job)
{
	static atomic_int dropped;
	struct quay_config config = recording(1);

	config.on_cancel = run_dropped;
	config.user = &dropped;

	struct quay_pool *pool = held_pool(config, &gate);

	submit_many(pool, 3000, tick, &dropped);
	assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
	assert_eq(dropped, 3000);
	gate_open(&gate);
	destroy(pool);
}
