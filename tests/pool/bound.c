/* A pool holds max_threads - leased + max_queued unfinished jobs: no more, and no fewer. */
#include "support.h"

SUITE(bound);

static struct gate gate;

static struct quay_pool *bounded(int max_threads, size_t max_queued)
{
	struct quay_config config = sized(1, max_threads);

	config.max_queued = max_queued;
	return create(config);
}

static int fill_with_held_jobs(void *pool)
{
	return fill(pool, gate_wait, &gate);
}

static void finish(struct quay_pool *pool, int accepted)
{
	gate_open(&gate);
	destroy(pool);
	assert_eq(gate_arrived(&gate), accepted);
}

Test(bound, a_burst_is_refused_only_at_the_bound)
{
	struct quay_pool *pool = bounded(4, 1);

	assert_eq(fill_with_held_jobs(pool), 5);
	assert_eq(stats(pool).rejected, 1);
	finish(pool, 5);
}

Test(bound, is_exact_at_any_size_and_again_after_a_drain)
{
	static const int sizes[] = { 0, 1, 255, 256, 257, 1000, 20000 };

	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		struct quay_pool *pool = bounded(2, (size_t)sizes[i]);

		for (int round = 0; round < 2; round++) {
			assert_eq(fill_with_held_jobs(pool), 2 + sizes[i]);
			gate_release(&gate, 2 + sizes[i]);
			drain(pool);
		}
		destroy(pool);
	}
}

Test(bound, each_finished_job_makes_room_for_one)
{
	struct quay_pool *pool = bounded(2, 600);

	assert_eq(fill_with_held_jobs(pool), 602);
	for (int finished = 1; finished <= 20; finished++) {
		gate_release(&gate, 1);
		await_eq(stats(pool).completed, finished);
		assert_eq(fill_with_held_jobs(pool), 1);
	}
	finish(pool, 622);
}

static struct gate lounge;

static int submit_one_and_idle(void *pool)
{
	int error = quay_submit(pool, gate_wait, &gate);

	gate_wait(&lounge);
	return error;
}

Test(bound, submitters_that_idle_or_exit_hoard_no_room)
{
	struct quay_pool *pool = bounded(2, 2000);
	struct errand submitters[8];

	for (size_t i = 0; i < COUNT_OF(submitters); i++)
		errand_start(&submitters[i], submit_one_and_idle, pool);
	await_eq(gate_arrived(&lounge), 8);
	gate_release(&lounge, 4);
	assert_eq(fill_with_held_jobs(pool), 2002 - 8);
	gate_open(&lounge);
	for (size_t i = 0; i < COUNT_OF(submitters); i++)
		assert_ok(errand_join(&submitters[i]));
	finish(pool, 2002);
}

Test(bound, racing_submitters_share_it_exactly)
{
	enum {
		SUBMITTERS = 4,
		BOUND = 5002
	};
	struct quay_pool *pool = bounded(2, BOUND - 2);

	for (int round = 0; round < 10; round++) {
		struct errand submitters[SUBMITTERS];
		int accepted = 0;

		for (int i = 0; i < SUBMITTERS; i++)
			errand_start(&submitters[i], fill_with_held_jobs, pool);
		for (int i = 0; i < SUBMITTERS; i++)
			accepted += errand_join(&submitters[i]);
		/* When the last one was refused, the others' calls in progress counted as accepted. */
		assert_le(BOUND - (SUBMITTERS - 1), accepted);
		assert_eq(accepted + fill_with_held_jobs(pool), BOUND);
		gate_release(&gate, BOUND);
		drain(pool);
	}
	destroy(pool);
}

Test(bound, a_try_counts_against_it)
{
	struct quay_pool *pool = bounded(2, 3);

	await_eq(quay_try_execute(pool, gate_wait, &gate), 0);
	assert_eq(fill_with_held_jobs(pool), 4);
	finish(pool, 5);
}

Test(bound, moves_with_a_lease)
{
	struct quay_pool *pool = bounded(4, 1000);

	/* Leaves this thread with room that it was granted under the old bound. */
	assert_jobs_meet(pool, 1);

	struct quay_lease *lease = acquire(pool, 3);

	assert_eq(fill_with_held_jobs(pool), 1001);
	assert_ok(quay_lease_release(lease, PATIENCE));
	assert_eq(fill_with_held_jobs(pool), 3);
	finish(pool, 1004);
}

Test(bound, moves_with_max_threads_for_new_jobs_only)
{
	struct quay_pool *pool = bounded(600, 2);

	submit_many(pool, 6, gate_wait, &gate);
	assert_ok(resize(pool, 1, 2));
	assert_eq(fill_with_held_jobs(pool), 0);
	assert_ok(resize(pool, 1, 5));
	assert_eq(fill_with_held_jobs(pool), 1);
	finish(pool, 7);
}

Test(bound, a_batch_is_taken_whole_or_not_at_all)
{
	static struct quay_job jobs[1001];
	struct quay_pool *pool = bounded(2, 998);

	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = (struct quay_job){ gate_wait, &gate };
	assert_eq(quay_submit_batch(pool, jobs, 1001), -EAGAIN);
	assert_ok(quay_submit_batch(pool, jobs, 400));
	assert_eq(quay_submit_batch(pool, jobs, 601), -EAGAIN);
	assert_ok(quay_submit_batch(pool, jobs, 600));
	assert_ok(quay_submit_batch(pool, jobs, 0));
	assert_eq(stats(pool).submitted, 1000);
	assert_eq(stats(pool).rejected, 1001 + 601);
	finish(pool, 1000);
}
