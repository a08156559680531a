/* While a thread is ready or can be started, no accepted job waits behind a blocked one. */
#include "support.h"

SUITE(stranding);

#define PARTIES 16
#define ROUNDS 10

static const enum quay_idle idle_modes[] = { QUAY_IDLE_ADAPTIVE, QUAY_IDLE_PARK, QUAY_IDLE_SPIN };

Test(stranding, jobs_meet_on_fresh_pools)
{
	for (int round = 0; round < ROUNDS; round++) {
		struct quay_config config = sized(round, PARTIES);

		config.idle = idle_modes[(size_t)round % COUNT_OF(idle_modes)];

		struct quay_pool *pool = create(config);

		assert_jobs_meet(pool, PARTIES);
		destroy(pool);
	}
}

Test(stranding, jobs_meet_when_all_workers_are_parked)
{
	struct quay_pool *pool = create(sized(PARTIES, PARTIES));

	for (int round = 0; round < ROUNDS; round++) {
		await_all_parked(pool);
		assert_jobs_meet(pool, PARTIES);
	}
	destroy(pool);
}

Test(stranding, jobs_meet_while_workers_are_going_idle)
{
	for (size_t i = 0; i < COUNT_OF(idle_modes); i++) {
		struct quay_config config = sized(3, 3);

		config.idle = idle_modes[i];

		struct quay_pool *pool = create(config);

		for (int round = 0; round < 10 * ROUNDS; round++)
			assert_jobs_meet(pool, 3);
		destroy(pool);
	}
}

Test(stranding, jobs_meet_after_all_workers_retired)
{
	struct quay_config config = sized(0, PARTIES);

	config.idle_timeout = QUAY_MS(1);

	struct quay_pool *pool = create(config);

	for (int round = 0; round < ROUNDS; round++) {
		assert_jobs_meet(pool, PARTIES);
		await_eq(stats(pool).threads, 0);
	}
	destroy(pool);
}

Test(stranding, jobs_meet_when_submitted_as_one_batch)
{
	struct quay_pool *pool = create(sized(1, PARTIES));

	for (int round = 0; round < ROUNDS; round++) {
		struct meeting meeting = { .parties = PARTIES };
		struct quay_job jobs[PARTIES];

		for (int i = 0; i < PARTIES; i++)
			jobs[i] = (struct quay_job){ meet, &meeting };
		assert_ok(quay_submit_batch(pool, jobs, PARTIES));
		drain(pool);
		assert_eq(gate_arrived(&meeting.gate), PARTIES);
	}
	destroy(pool);
}

Test(stranding, jobs_meet_on_every_unleased_thread)
{
	struct quay_config config = sized(0, PARTIES);

	config.reserved_threads = 4;

	struct quay_pool *pool = create(config);

	acquire(pool, 5);
	assert_jobs_meet(pool, PARTIES - 5);
	destroy(pool);
}

static void meet_in_a_flood(struct quay_config config)
{
	static struct meeting meetings[ROUNDS];
	static struct flood flood;
	struct quay_pool *pool = create(config);

	flood_start(&flood, pool, 2, offer_one);
	for (int round = 0; round < ROUNDS; round++) {
		/* Long enough for the workers to take every permit. */
		flood_await(&flood, 20000);
		meetings[round].parties = config.max_threads;
		submit_many(pool, config.max_threads, meet, &meetings[round]);
		await_eq(gate_arrived(&meetings[round].gate), config.max_threads);
	}
	flood_end(&flood);
	destroy(pool);
}

Test(stranding, jobs_meet_in_the_middle_of_a_flood)
{
	meet_in_a_flood(sized(1, 6));
}

Test(stranding, jobs_meet_in_a_flood_on_pinned_threads)
{
	struct quay_config config = sized(1, 6);

	config.pin_threads = true;
	meet_in_a_flood(config);
}

Test(stranding, jobs_meet_at_the_end_of_a_backlog)
{
	static struct gate gate;
	static struct meeting meeting = { .parties = 4 };
	struct quay_pool *pool = create(sized(4, 4));

	hold(pool, &gate, 4);
	submit_many(pool, 200000, do_nothing, NULL);
	submit_many(pool, 4, meet, &meeting);
	gate_open(&gate);
	await_eq(gate_arrived(&meeting.gate), 4);
	destroy(pool);
}

Test(stranding, jobs_meet_in_a_batch_that_one_worker_has_begun)
{
	for (int round = 0; round < 5; round++) {
		struct quay_pool *pool = create(sized(1, 3));
		struct meeting meeting = { .parties = 3 };
		struct quay_job jobs[60];

		for (size_t i = 0; i < COUNT_OF(jobs); i++)
			jobs[i] = (struct quay_job){ i % 20 == 10 ? meet : do_nothing, &meeting };
		submit_behind_backlog(pool, jobs, COUNT_OF(jobs));
		await_eq(gate_arrived(&meeting.gate), 1);
		seam_intercept(NULL);
		await_eq(gate_arrived(&meeting.gate), 3);
		destroy(pool);
	}
}

static atomic_int generations;

/* Each job but the last submits a child, and blocks until the last has come. */
static void beget_and_wait(void *meeting)
{
	tick(&generations);
	if (ticks(&generations) == PARTIES || quay_submit(quay_current_pool(), beget_and_wait, meeting) == 0)
		meet(meeting);
}

Test(stranding, a_child_runs_while_its_parent_waits_for_it)
{
	static struct meeting meeting = { .parties = PARTIES };
	struct quay_pool *pool = create(sized(1, PARTIES));

	assert_ok(quay_submit(pool, beget_and_wait, &meeting));
	await_eq(gate_arrived(&meeting.gate), PARTIES);
	destroy(pool);
}

Test(stranding, a_queued_job_takes_a_reserved_thread)
{
	struct quay_config config = sized(1, 2);

	config.reserved_threads = 1;

	struct quay_pool *pool = create(config);

	for (int round = 0; round < ROUNDS; round++)
		assert_jobs_meet(pool, 2);
	destroy(pool);
}

Test(stranding, a_stopping_pool_still_grows)
{
	static struct meeting meeting = { .parties = PARTIES };
	struct quay_pool *pool = create(sized(0, PARTIES));

	assert_ok(quay_submit(pool, beget_and_wait, &meeting));
	destroy(pool);
	assert_eq(gate_arrived(&meeting.gate), PARTIES);
}
