/* The counters behind the bound come in shards of 32. It stays exact with more threads than that. */
#include "support.h"

SUITE(shards);

#define WORKERS 70
#define QUEUED 10
#define BOUND (WORKERS + QUEUED)
#define MOST_SUBMITTERS_IDLE 2000

static struct quay_pool *pool;
static struct gate gate;

static struct idler {
	struct errand errand;
	struct gate lounge;
} idlers[MOST_SUBMITTERS_IDLE];

static atomic_int idling;

static void create_pool(void)
{
	struct quay_config config = sized(0, WORKERS);

	config.max_queued = QUEUED;
	pool = create(config);
}

static int fill_with_held_jobs(void *unused)
{
	(void)unused;
	return fill(pool, gate_wait, &gate);
}

/* Each worker in turn finishes a job, which makes room for just one. */
static void assert_bound_is_exact(int bound, int workers)
{
	int completed = (int)stats(pool).completed, arrived = gate_arrived(&gate);

	assert_eq(fill_with_held_jobs(NULL), bound);
	await_eq(gate_arrived(&gate), arrived + workers);
	for (int finished = 1; finished <= workers; finished++) {
		gate_release(&gate, 1);
		/* Not through the gauges, whose reading refreshes every shard. */
		await_eq(gate_arrived(&gate), arrived + workers + finished);
		assert_eq(fill_with_held_jobs(NULL), 1);
	}
	gate_release(&gate, bound);
	drain(pool);
	assert_eq(stats(pool).completed, completed + bound + workers);
}

Test(shards, the_bound_is_exact_with_many_workers)
{
	create_pool();
	assert_bound_is_exact(BOUND, WORKERS);
	assert_ok(resize(pool, 0, 33));
	await_eq(stats(pool).threads, 33);
	assert_bound_is_exact(33 + QUEUED, 33);
	assert_ok(call_stop(pool));
	assert_ok(resize(pool, 0, WORKERS));
	assert_ok(quay_pool_start(pool));
	acquire(pool, 5);
	assert_bound_is_exact(BOUND - 5, WORKERS - 5);
	destroy(pool);
}

/* At the end it submits once more, from a shard that has long been quiet. */
static int submit_and_idle(void *arg)
{
	struct idler *idler = arg;
	int error = quay_submit_wait(pool, do_nothing, NULL, QUAY_FOREVER);

	tick(&idling);
	gate_wait(&idler->lounge);
	return error ? error : quay_submit(pool, gate_wait, &gate);
}

static void assert_exact_beside(int submitters)
{
	create_pool();
	for (int i = 0; i < submitters; i++)
		errand_start(&idlers[i].errand, submit_and_idle, &idlers[i]);
	await_eq(ticks(&idling), submitters);
	drain(pool);
	assert_bound_is_exact(BOUND, WORKERS);
	for (int i = 0; i < submitters; i++) {
		/* The stride visits every shard, and shares no factor with the counts. */
		struct idler *idler = &idlers[i * 37 % submitters];

		gate_open(&idler->lounge);
		assert_eq(errand_join(&idler->errand), i < BOUND ? 0 : -EAGAIN);
	}
	gate_release(&gate, BOUND);
	drain(pool);
	assert_bound_is_exact(BOUND, WORKERS);
	destroy(pool);
}

Test(shards, the_bound_is_exact_beside_a_hundred_idle_submitters)
{
	assert_exact_beside(100);
}

Test(shards, the_bound_is_exact_beside_thousands_of_idle_submitters)
{
	assert_exact_beside(MOST_SUBMITTERS_IDLE);
}
