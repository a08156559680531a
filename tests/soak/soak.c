/* Mixed jobs and tasks through resizes, leases and restarts, each accounted for, in memory that stays flat.
 * QUAY_SOAK_JOBS says how many; scripts/soak asks for a billion. */
#include <inttypes.h>
#include <stdio.h>

#include "support.h"

SUITE_WITH_TIMEOUT(soak, 24 * 60 * 60);

#define MOST_THREADS 16
#define JOBS_PER_ROUND 20000
#define JOBS_PER_REPORT 50000000
/* What the largest backlog and thread set may add to a pool that has only just met them. */
#define MEMORY_SLACK (1 << 20)

static void block_briefly(void *unused)
{
	(void)unused;
	nap(QUAY_US(100));
}

static void say_so_and_block(void *unused)
{
	quay_will_block();
	block_briefly(unused);
}

static int offer_mixed(struct submitter *submitter)
{
	switch (random_below(&submitter->seed, 10000)) {
	case 0:
		return quay_submit(submitter->pool, exit_thread, NULL);
	case 1:
		return on_a_new_thread(call_submit, submitter->pool);
	case 2:
	case 3:
		return quay_submit(submitter->pool, block_briefly, NULL);
	case 4:
		return quay_submit(submitter->pool, say_so_and_block, NULL);
	default:
		return offer_any_or_task(submitter);
	}
}

static void lease_a_thread(struct quay_pool *pool)
{
	struct quay_lease *lease = acquire(pool, 1);

	assert_ok(quay_lease_run(lease, say_so_and_block, NULL));
	assert_ok(quay_lease_release(lease, PATIENCE));
}

static void upset(struct quay_pool *pool, uint64_t *seed)
{
	uint32_t max_threads = 2 + random_below(seed, MOST_THREADS - 1);

	switch (random_below(seed, 8)) {
	case 0:
		assert_ok(call_stop(pool));
		break;
	case 1:
		assert_ok(call_abort(pool));
		break;
	case 2:
		lease_a_thread(pool);
		break;
	case 3:
		set_parallelism(pool, random_below(seed, 2) ? QUAY_AUTO : (int)max_threads - 1);
		break;
	default:
		assert_ok(resize(pool, (int)random_below(seed, max_threads), (int)max_threads));
	}
	assert_ok(quay_pool_start(pool));
}

static struct quay_pool *pool_for_the_soak(void)
{
	struct quay_config config = sized(0, MOST_THREADS);

	config.reserved_threads = 1;
	config.idle_timeout = QUAY_MS(1);
	config.max_queued = 10000;
	config.record_latency = true;
	config.on_cancel = ledger_cancel;
	return create(config);
}

Test(soak, every_job_is_accounted_for_and_memory_stays_flat)
{
	static struct flood flood;
	uint64_t jobs = setting("QUAY_SOAK_JOBS", 2000000), seed = setting("QUAY_TEST_SEED", 1);
	uint64_t next_report = JOBS_PER_REPORT;
	struct quay_pool *pool = pool_for_the_soak();

	assert_jobs_meet(pool, MOST_THREADS);
	task_flood_prepare(pool);
	flood_start(&flood, pool, 4, offer_mixed);
	flood_await(&flood, JOBS_PER_ROUND);

	size_t first = memory_in_use();

	while (flood_accepted(&flood) < jobs) {
		upset(pool, &seed);
		flood_await(&flood, JOBS_PER_ROUND);
		assert_le(memory_in_use(), first + MEMORY_SLACK);
		if (stats(pool).submitted >= next_report) {
			fprintf(stderr, "%" PRIu64 " million jobs, %zu KiB\n", next_report / 1000000,
			        memory_in_use() / 1024);
			next_report += JOBS_PER_REPORT;
		}
	}

	struct tally tally = task_flood_end(&flood);

	fprintf(stderr,
	        "%" PRIu64 " jobs ran and %" PRIu64 " were cancelled, on %" PRIu64 " threads in all\n",
	        tally.ran, tally.cancelled, stats(pool).threads_started);
	destroy(pool);
}
