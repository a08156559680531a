/* Floods in which every job is accounted for by its id. */
#include "support.h"

SUITE(stress);

#define JOBS 200000

static struct flood flood;

static void assert_exactly_once(struct quay_config config, int submitters, offer_fn offer, uint64_t jobs)
{
	struct quay_pool *pool = create(config);

	flood_start(&flood, pool, submitters, offer);
	flood_await(&flood, jobs);

	struct tally tally = flood_end(&flood);

	assert_le(jobs, tally.ran);
	assert_eq(stats(pool).submitted, tally.accepted);
	assert_eq(stats(pool).completed, tally.ran);
	assert_eq(stats(pool).queued, 0);
	destroy(pool);
}

Test(stress, one_submitter)
{
	assert_exactly_once(sized(8, 200), 1, offer_one, JOBS);
}

Test(stress, more_submitters_than_cpus)
{
	assert_exactly_once(sized(8, 200), 32, offer_one, JOBS);
}

Test(stress, every_way_to_submit_in_every_idle_mode)
{
	struct quay_config config = sized(2, 8);

	config.reserved_threads = QUAY_AUTO;
	for (config.idle = QUAY_IDLE_ADAPTIVE; config.idle <= QUAY_IDLE_SPIN; config.idle++)
		assert_exactly_once(config, 4, offer_any, JOBS / 2);
}

Test(stress, a_one_thread_pool)
{
	assert_exactly_once(sized(1, 1), 4, offer_any, JOBS / 2);
}

Test(stress, a_tight_bound)
{
	struct quay_config config = sized(2, 4);

	config.max_queued = 8;
	assert_exactly_once(config, 4, offer_any, JOBS / 40);
}

Test(stress, no_room_allocated_up_front)
{
	struct quay_config config = sized(0, 4);

	config.queue_capacity = 0;
	assert_exactly_once(config, 4, offer_any, JOBS / 2);
}

static void block_briefly(void *unused)
{
	(void)unused;
	nap(QUAY_US(50));
}

/* Blocking jobs leave their batches to thieves, and pauses let workers park and retire. */
static int offer_fitfully(struct submitter *submitter)
{
	uint32_t dice = random_below(&submitter->seed, 400);

	if (dice == 0)
		nap(QUAY_US(200));
	if (dice < 8 && quay_submit(submitter->pool, block_briefly, NULL) != 0)
		return -EAGAIN;
	return offer_any(submitter);
}

Test(stress, thieves_and_retiring_workers)
{
	struct quay_config config = sized(0, 16);

	config.idle_timeout = QUAY_US(50);

	struct quay_pool *pool = create(config);

	flood_start(&flood, pool, 3, offer_fitfully);
	flood_await(&flood, JOBS / 2);
	flood_end(&flood);
	destroy(pool);
}

static atomic_int leaves;

static void branch(void *depth)
{
	if (!depth)
		tick(&leaves);
	for (int i = 0; depth && i < 2; i++)
		if (quay_submit(quay_current_pool(), branch, (void *)((intptr_t)depth - 1)) != 0)
			return;
}

Test(stress, a_tree_of_jobs_that_submit_jobs)
{
	struct quay_pool *pool = create(sized(2, 8));

	assert_ok(quay_submit(pool, branch, (void *)16));
	drain(pool);
	assert_eq(ticks(&leaves), 1 << 16);
	assert_eq(stats(pool).completed, (2 << 16) - 1);
	destroy(pool);
}
