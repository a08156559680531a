/* Random sequences of calls, each compared with a model of a few integers. Every job is held, so the pool
 * has one state to settle in after each call. QUAY_TEST_SEED and QUAY_TEST_SEQUENCES choose the sequences. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "support.h"

SUITE_WITH_TIMEOUT(model, 600);

#define CALLS_PER_SEQUENCE 60
#define MOST_THREADS 6

static struct model {
	bool started;
	int max_threads, max_queued;
	int parallelism; /* 0 while it is the pool's choice */
	int running, queued, leased;
	int submitted, completed, cancelled, rejected;
	struct {
		struct quay_lease *handle;
		int threads; /* 0 once a stop has taken them */
	} leases[2];
} model;

static struct quay_pool *pool;
static struct gate gate;
static uint64_t seed;

static int roll(int limit)
{
	return (int)random_below(&seed, (uint32_t)limit);
}

static int free_threads(void)
{
	return model.max_threads - model.leased - model.running;
}

static void expect_admission(int result, int jobs, int when_full)
{
	bool fits = model.queued + jobs <= free_threads() + model.max_queued;

	assert_eq(result, !model.started ? -ESHUTDOWN : fits ? 0 : when_full);
	model.rejected += result ? jobs : 0;
	model.submitted += result ? 0 : jobs;
	model.queued += result ? 0 : jobs;
}

static void say_so_and_wait(void *arg)
{
	quay_will_block();
	gate_wait(arg);
}

static quay_fn held_job(void)
{
	return roll(2) ? gate_wait : say_so_and_wait;
}

static int submit_held_job(void *unused)
{
	(void)unused;
	return quay_submit(pool, held_job(), &gate);
}

static void submit(void)
{
	expect_admission(roll(3) ? submit_held_job(NULL) : on_a_new_thread(submit_held_job, NULL), 1,
	                 -EAGAIN);
}

static void submit_wait(void)
{
	expect_admission(quay_submit_wait(pool, held_job(), &gate, 0), 1, -ETIMEDOUT);
}

static void submit_batch(void)
{
	struct quay_job jobs[5];
	int count = 1 + roll(COUNT_OF(jobs));

	for (int i = 0; i < count; i++)
		jobs[i] = (struct quay_job){ held_job(), &gate };
	expect_admission(quay_submit_batch(pool, jobs, (size_t)count), count, -EAGAIN);
}

static void try_execute(void)
{
	if (!model.started)
		return;

	int result = quay_try_execute(pool, held_job(), &gate);

	/* A thread that could be started is not a ready one. */
	if (result == 0 && free_threads() > 0)
		expect_admission(0, 1, 0);
	else
		assert_eq(result, -EBUSY);
}

static void finish_jobs(int jobs)
{
	gate_release(&gate, jobs);
	model.completed += jobs;
}

static void finish_some(void)
{
	int jobs = roll(model.running + 1);

	finish_jobs(jobs);
	model.running -= jobs;
}

static void change_sizes(void)
{
	int max_threads = 1 + roll(MOST_THREADS), min_threads = roll(max_threads + 1);
	bool fits = max_threads > model.leased;

	assert_eq(resize(pool, min_threads, max_threads), fits ? 0 : -ENOSPC);
	if (fits)
		model.max_threads = max_threads;
}

/* No job computes, so nothing else may change. */
static void change_parallelism(void)
{
	int parallelism = 1 + roll(MOST_THREADS + 1);

	/* To write back what was read changes nothing. */
	if (parallelism != config_of(pool).parallelism)
		model.parallelism = parallelism;
	set_parallelism(pool, parallelism);
}

static void acquire_or_release(void)
{
	int slot = roll(COUNT_OF(model.leases)), threads = 1 + roll(3);

	if (model.leases[slot].handle) {
		assert_ok(quay_lease_release(model.leases[slot].handle, PATIENCE));
		model.leased -= model.leases[slot].threads;
		model.leases[slot].handle = NULL;
		return;
	}

	int expected = !model.started                                ? -ESHUTDOWN
	               : model.leased + threads >= model.max_threads ? -ENOSPC
	               : threads > free_threads()                    ? -ETIMEDOUT
	                                                             : 0;
	struct quay_lease *lease;

	assert_eq(quay_lease_acquire(pool, "test", threads, expected ? 0 : PATIENCE, &lease), expected);
	if (expected == 0) {
		model.leases[slot].handle = lease;
		model.leases[slot].threads = threads;
		model.leased += threads;
	}
}

static void check_drain(void)
{
	assert_eq(quay_pool_drain(pool, model.running ? 0 : PATIENCE), model.running ? -ETIMEDOUT : 0);
}

static void start(void)
{
	assert_ok(quay_pool_start(pool));
	model.started = true;
}

static void stop_or_abort(void)
{
	/* A lease's threads would take queued jobs once a stop frees them, before the abort could cancel. */
	bool aborting = roll(2) && !model.leased;
	int result = (aborting ? quay_pool_abort : quay_pool_stop)(pool, model.running ? 0 : PATIENCE);

	assert_eq(result, model.running ? -ETIMEDOUT : 0);
	model.cancelled += aborting ? model.queued : 0;
	finish_jobs(model.running + (aborting ? 0 : model.queued));
	assert_ok(call_join(pool));
	model.started = false;
	model.running = model.queued = model.leased = 0;
	for (size_t i = 0; i < COUNT_OF(model.leases); i++)
		model.leases[i].threads = 0;
}

static void await_agreement(void)
{
	for (; model.queued && free_threads() > 0; model.queued--)
		model.running++;

	int busy = model.running + model.leased;

	await_eq(gate_arrived(&gate), model.completed + model.running);
	await_eq(stats(pool).completed, model.completed);
	await_eq(stats(pool).utilized_threads, model.running);
	await_eq(stats(pool).leased_threads, model.leased);
	await(stats(pool).threads <= (busy > model.max_threads ? busy : model.max_threads));
	assert_eq(stats(pool).queued, model.queued);
	assert_eq(stats(pool).submitted, model.submitted);
	assert_eq(stats(pool).cancelled, model.cancelled);
	assert_eq(stats(pool).rejected, model.rejected);
	if (model.parallelism)
		assert_eq(config_of(pool).parallelism, MIN(model.parallelism, model.max_threads));
	assert_eq(quay_pool_state(pool), model.started ? QUAY_STARTED : QUAY_STOPPED);
}

static void run_sequence(void)
{
	static void (*const calls[])(void) = {
		submit,
		submit,
		submit_wait,
		submit_batch,
		try_execute,
		finish_some,
		finish_some,
		check_drain,
		change_sizes,
		acquire_or_release,
		acquire_or_release,
		start,
		start,
		stop_or_abort,
		change_parallelism,
	};
	struct quay_config config = sized(0, 1 + roll(MOST_THREADS));

	config.max_queued = (size_t)roll(8);
	config.idle = roll(2) ? QUAY_IDLE_ADAPTIVE : QUAY_IDLE_PARK;
	config.idle_timeout = roll(2) ? QUAY_US(100) : QUAY_FOREVER;
	config.on_cancel = ledger_cancel;
	model = (struct model){ true, config.max_threads, .max_queued = (int)config.max_queued };
	gate = (struct gate){ 0 };
	pool = create(config);
	for (int i = 0; i < CALLS_PER_SEQUENCE; i++) {
		calls[roll(COUNT_OF(calls))]();
		await_agreement();
	}
	gate_open(&gate);
	destroy(pool);
}

static uint64_t sequence, last_sequence;

static void name_the_sequence(void)
{
	if (sequence < last_sequence)
		fprintf(stderr, "To repeat the sequence that failed, set QUAY_TEST_SEED=%" PRIu64 "\n",
		        sequence);
}

Test(model, agrees_with_the_pool, .fini = name_the_sequence)
{
	sequence = setting("QUAY_TEST_SEED", 1);
	last_sequence = sequence + setting("QUAY_TEST_SEQUENCES", 30);
	for (; sequence < last_sequence; sequence++) {
		seed = sequence;
		run_sequence();
	}
}
