/* pthread_exit() in a job, and exit() and fork() beside a live pool. */
#include <stdlib.h>

#include "support.h"

SUITE(process);

#define CHOSEN_STATUS 42

static struct gate gate;
static atomic_int ran, exits;

static void count_exit(int thread_id, void *counter)
{
	(void)thread_id;
	tick(counter);
}

Test(process, a_job_that_exits_its_thread_costs_only_that_thread)
{
	struct quay_config config = sized(1, 1);

	config.on_thread_exit = count_exit;
	config.user = &exits;
	config.max_queued = 1000;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 1);
	for (int i = 0; i < 10; i++) {
		submit_many(pool, 1, exit_thread, NULL);
		submit_many(pool, 99, tick, &ran);
	}
	gate_release(&gate, 1);
	drain(pool);
	assert_eq(ticks(&ran), 990);
	assert_eq(stats(pool).completed, 1001);
	assert_eq(stats(pool).threads, 1);
	await_eq(ticks(&exits), 10);
	assert_eq(fill(pool, gate_wait, &gate), 1001);
	gate_open(&gate);
	destroy(pool);
}

Test(process, a_lease_gets_a_new_thread_for_one_that_exits)
{
	struct quay_pool *pool = create(sized(0, 2));
	struct quay_lease *lease = acquire(pool, 1);

	assert_ok(quay_lease_run(lease, exit_thread, NULL));
	await_eq(quay_lease_run(lease, tick, &ran), 0);
	await_eq(ticks(&ran), 1);
	assert_eq(stats(pool).leased_threads, 1);
	await_eq(quay_lease_run(lease, exit_thread, NULL), 0);
	assert_ok(quay_lease_release(lease, PATIENCE));
	assert_jobs_meet(pool, 2);
	destroy(pool);
}

Test(process, a_stop_outlasts_jobs_that_exit_their_threads)
{
	struct quay_pool *pool = create(sized(2, 2));

	submit_many(pool, 20, exit_thread, NULL);
	submit_many(pool, 1, tick, &ran);
	destroy(pool);
	assert_eq(ticks(&ran), 1);
	await_eq(new_thread_count(), 0);
}

static void respawn(void *unused)
{
	tick(&ran);
	if (quay_submit(quay_current_pool(), respawn, unused) != 0)
		abort();
}

static void exit_process(void *unused)
{
	(void)unused;
	exit(CHOSEN_STATUS);
}

static int exit_beside_a_busy_pool(void *from_a_job)
{
	static struct quay_pool *pool;

	if (quay_pool_create(NULL, &pool) || quay_submit(pool, gate_wait, &gate) ||
	    quay_submit(pool, respawn, NULL))
		return EXIT_FAILURE;
	while (ticks(&ran) < 1000)
		nap(QUAY_US(100));
	if (from_a_job && quay_submit(pool, exit_process, NULL) == 0)
		gate_wait(&gate);
	return CHOSEN_STATUS;
}

Test(process, exit_with_a_live_pool_is_normal)
{
	assert_eq(child_join(child_start(exit_beside_a_busy_pool, NULL)), CHOSEN_STATUS);
}

Test(process, exit_from_a_job_is_normal)
{
	assert_eq(child_join(child_start(exit_beside_a_busy_pool, &gate)), CHOSEN_STATUS);
}

static struct quay_lease *inherited_lease;

/* 0, or the number of the first call that was not refused. */
static int call_everything(void *pool)
{
	struct quay_config config = sized(2, 4);
	struct quay_job job = { tick, &ran };
	struct quay_stats snapshot;
	struct quay_lease *lease;
	const int results[] = {
		quay_submit(pool, tick, &ran),
		quay_submit_wait(pool, tick, &ran, PATIENCE),
		quay_submit_batch(pool, &job, 1),
		quay_try_execute(pool, tick, &ran),
		quay_pool_attach(pool),
		quay_pool_interrupt(pool, 0),
		quay_pool_stats(pool, &snapshot),
		quay_pool_threads(pool, NULL, 0),
		quay_pool_dump(pool, NULL, 0),
		quay_pool_set_config(pool, &config),
		quay_pool_get_config(pool, &config),
		quay_pool_add_listener(pool, ignore_state, NULL),
		quay_pool_remove_listener(pool, ignore_state, NULL),
		quay_lease_acquire(pool, "test", 1, PATIENCE, &lease),
		quay_lease_run(inherited_lease, tick, &ran),
		quay_lease_release(inherited_lease, PATIENCE),
		quay_pool_state(pool) == QUAY_FAILED ? -ECHILD : 0,
		call_start(pool),
		call_drain(pool),
		call_stop(pool),
		call_abort(pool),
		call_join(pool),
		call_destroy(pool),
	};

	for (size_t i = 0; i < COUNT_OF(results); i++)
		if (results[i] != -ECHILD)
			return (int)i + 1;
	return 0;
}

static struct quay_pool *pool_to_inherit(void)
{
	struct quay_pool *pool = create(sized(2, 4));

	inherited_lease = acquire(pool, 1);
	assert_jobs_meet(pool, 3);
	await_eq(threads_in_state(pool, "parked"), 3);
	return pool;
}

Test(process, a_forked_child_is_refused_every_call_on_an_inherited_pool)
{
	struct quay_pool *pool = pool_to_inherit();

	assert_ok(child_join(child_start(call_everything, pool)));
	assert_jobs_meet(pool, 3);
	destroy(pool);
}

static int fork_and_call_everything(void *pool)
{
	return child_start(call_everything, pool);
}

Test(process, so_is_the_child_of_a_job)
{
	struct quay_pool *pool = pool_to_inherit();

	assert_ok(child_join(in_job(pool, fork_and_call_everything, pool)));
	destroy(pool);
}

Test(process, a_forked_child_can_make_its_own_pool)
{
	struct quay_pool *pool = pool_to_inherit();

	assert_ok(child_join(child_start(use_a_new_pool, NULL)));
	destroy(pool);
}
