/* No real-time configuration hangs, though nothing preempts a worker for its equals or its submitter. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support.h"

SUITE(real_time);

#define THREADS 4
#define WORKER_PRIORITY 1
/* Above the manager's. */
#define WATCHDOG_PRIORITY 3
#define WATCHDOG_TIME (PATIENCE + QUAY_SEC(5))

/* No thread of the pool runs on the free one, so a failure leaves the machine usable. */
static int free_cpu, pool_cpu;
static char pool_cpus[64];
static atomic_int watchdog_result, configurations_done;

static int set_policy(int policy, int priority)
{
	return sched_setscheduler(0, policy, &(struct sched_param){ .sched_priority = priority });
}

static void *watch(void *unused)
{
	bool is_ready = pin_to_cpu(free_cpu) == 0 && set_policy(SCHED_FIFO, WATCHDOG_PRIORITY) == 0;

	atomic_store_explicit(&watchdog_result, is_ready ? 1 : -1, memory_order_release);
	if (!is_ready)
		return unused;
	for (int done = -1; done != ticks(&configurations_done);) {
		done = ticks(&configurations_done);
		nap(WATCHDOG_TIME);
	}
	fprintf(stderr, "The real-time pool hung after %d configurations\n", ticks(&configurations_done));
	_exit(EXIT_FAILURE);
}

static void start_watchdog(void)
{
	pthread_t watchdog;

	if (allowed_cpus() < 2)
		skip_test("there is no CPU to leave free");
	free_cpu = allowed_cpu(0);
	pool_cpu = allowed_cpu(1);
	snprintf(pool_cpus, sizeof(pool_cpus), "%d,%d", pool_cpu, allowed_cpu(allowed_cpus() - 1));
	assert_ok(__real_pthread_create(&watchdog, NULL, watch, NULL));
	assert_ok(pthread_detach(watchdog));
	await(ticks(&watchdog_result));
	if (ticks(&watchdog_result) < 0)
		skip_test("this user may not use real-time priorities");
}

static void do_no_task(struct quay_task *task)
{
	(void)task;
}

static int wait_for_timer(void *pool)
{
	struct quay_task task = { .run = do_no_task };
	int error = quay_task_schedule(pool, &task, QUAY_US(200), 0);

	return error ? error : quay_task_wait(&task, QUAY_FOREVER, NULL);
}

static void exercise(struct quay_config config)
{
	struct quay_pool *pool = create(config);

	assert_jobs_meet(pool, THREADS);
	assert_ok(wait_for_timer(pool));
	assert_ok(in_job(pool, wait_for_timer, pool));
	for (int i = 0; i < 100; i++)
		assert_ok(quay_submit_wait(pool, do_nothing, NULL, PATIENCE));
	drain(pool);

	struct quay_lease *lease = acquire(pool, 1);

	assert_ok(quay_lease_run(lease, do_nothing, NULL));
	assert_jobs_meet(pool, THREADS - 1);
	assert_ok(quay_lease_release(lease, PATIENCE));
	assert_ok(resize(pool, 1, 2));
	assert_ok(call_abort(pool));
	assert_ok(quay_pool_start(pool));
	assert_jobs_meet(pool, 2);
	destroy(pool);
	tick(&configurations_done);
}

static void exercise_all(const char *cpus)
{
	static const enum quay_idle modes[] = { QUAY_IDLE_ADAPTIVE, QUAY_IDLE_PARK, QUAY_IDLE_SPIN };

	for (unsigned i = 0; i < 8 * COUNT_OF(modes); i++) {
		struct quay_config config = sized(i & 1 ? THREADS : 0, THREADS);

		config.sched_policy = i & 2 ? SCHED_RR : SCHED_FIFO;
		config.sched_priority = WORKER_PRIORITY;
		config.pin_threads = i & 4;
		config.idle = modes[i / 8];
		config.spin_threads = 2;
		config.max_queued = 4;
		config.cpus = cpus;
		exercise(config);
	}
}

Test(real_time, with_the_submitter_on_a_cpu_of_its_own)
{
	start_watchdog();
	assert_ok(pin_to_cpu(free_cpu));
	exercise_all(pool_cpus);
}

Test(real_time, with_an_ordinary_submitter_on_the_only_cpu)
{
	start_watchdog();
	assert_ok(pin_to_cpu(pool_cpu));
	exercise_all(NULL);
}

Test(real_time, with_a_submitter_of_equal_priority_on_the_only_cpu)
{
	start_watchdog();
	assert_ok(pin_to_cpu(pool_cpu));
	assert_ok(set_policy(SCHED_FIFO, WORKER_PRIORITY));
	exercise_all(NULL);
	assert_ok(set_policy(SCHED_OTHER, 0));
}

/* Computes until the first gate opens, and then blocks at the second without saying so. */
static void spin_then_block(void *gates)
{
	gate_spin(gates);
	gate_wait((struct gate *)gates + 1);
}

Test(real_time, a_job_does_not_wait_for_a_worker_that_is_pinned_behind_a_computation)
{
	static struct gate computing, blocking[2];
	static atomic_int ran;
	struct quay_config config = sized(8, 8);
	char cpus[64];

	start_watchdog();
	snprintf(cpus, sizeof(cpus), "%d,%d", free_cpu, pool_cpu);
	config.cpus = cpus;
	config.pin_threads = true;
	config.idle = QUAY_IDLE_PARK;
	config.sched_policy = SCHED_FIFO;
	config.sched_priority = WORKER_PRIORITY;
	assert_ok(set_policy(SCHED_FIFO, WATCHDOG_PRIORITY));

	struct quay_pool *pool = create(config);

	await_all_parked(pool);
	assert_ok(quay_submit(pool, gate_spin, &computing));
	await_eq(gate_arrived(&computing), 1);
	assert_ok(quay_submit(pool, spin_then_block, blocking));
	await_eq(gate_arrived(&blocking[0]), 1);
	assert_ok(quay_submit(pool, tick, &ran));
	gate_open(&blocking[0]);
	await_eq(ticks(&ran), 1);
	gate_open(&computing);
	gate_open(&blocking[1]);
	destroy(pool);
	assert_ok(set_policy(SCHED_OTHER, 0));
}
