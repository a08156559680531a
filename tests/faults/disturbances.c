/* The pool keeps its promises while the system does all that it is allowed to. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

SUITE(disturbances);

/* The sanitizers do not hold their allocator's locks across a fork, and a new thread takes them. */
#if defined(UNDER_ASAN) || defined(UNDER_TSAN)
#define FORK_AMID_NEW_THREADS false
#else
#define FORK_AMID_NEW_THREADS true
#endif

static struct flood flood;

static void assert_lasts(uint64_t time, uint64_t start)
{
	assert_le(time, quay_now() - start);
}

static int sleep_in_full(void *unused)
{
	uint64_t start = quay_now();

	(void)unused;
	return quay_sleep(QUAY_MS(1)) || quay_now() - start < QUAY_MS(1);
}

static void do_no_task(struct quay_task *task)
{
	(void)task;
}

static void assert_timer_is_not_early(struct quay_pool *pool)
{
	struct quay_task task = { .run = do_no_task };
	uint64_t start = quay_now();

	assert_ok(quay_task_schedule(pool, &task, QUAY_MS(1), 0));
	assert_ok(quay_task_wait(&task, PATIENCE, NULL));
	assert_lasts(QUAY_MS(1), start);
}

/* Every kind of wait lasts as long as it should, and no longer. */
static void exercise_waits(void)
{
	struct quay_config config = sized(0, 3);
	struct gate gate = { 0 };
	struct quay_lease *lease;

	config.max_queued = 0;
	config.idle_timeout = QUAY_MS(2);

	struct quay_pool *pool = create(config);

	assert_ok(in_job(pool, sleep_in_full, NULL));
	assert_timer_is_not_early(pool);
	drain(pool);
	hold(pool, &gate, 3);

	uint64_t start = quay_now();

	assert_eq(quay_submit_wait(pool, do_nothing, NULL, QUAY_MS(1)), -ETIMEDOUT);
	assert_eq(quay_lease_acquire(pool, "test", 1, QUAY_MS(1), &lease), -ETIMEDOUT);
	assert_eq(quay_pool_drain(pool, QUAY_MS(1)), -ETIMEDOUT);
	assert_eq(quay_pool_join(pool, QUAY_MS(1)), -ETIMEDOUT);
	assert_lasts(QUAY_MS(4), start);
	start = quay_now();
	gate_open(&gate);
	await(stats(pool).threads < 3);
	assert_lasts(config.idle_timeout, start);
	await_eq(stats(pool).threads, 0);
	destroy(pool);
}

static struct quay_pool *flooded(int min_threads, offer_fn offer)
{
	struct quay_config config = sized(min_threads, 6);

	config.max_queued = 400;
	config.idle_timeout = QUAY_MS(1);
	config.on_cancel = ledger_cancel;

	struct quay_pool *pool = create(config);

	task_flood_prepare(pool);
	flood_start(&flood, pool, 2, offer);
	return pool;
}

static void finish(struct quay_pool *pool)
{
	task_flood_end(&flood);
	assert_jobs_meet(pool, 6);
	destroy(pool);
}

static void exercise(void)
{
	exercise_waits();

	struct quay_pool *pool = flooded(1, offer_any_or_task);

	for (int round = 0; round < 4; round++) {
		flood_await(&flood, 5000);
		assert_ok(quay_lease_release(acquire(pool, 2), PATIENCE));
		assert_ok(round % 2 ? call_stop(pool) : call_abort(pool));
		assert_ok(quay_pool_start(pool));
	}
	finish(pool);
}

static int end_waits_early(enum call call)
{
	static const int outcomes[] = { 0, EINTR, EAGAIN, SEAM_SPURIOUS_WAKE };
	static _Thread_local uint64_t seed;

	return call == CALL_WAIT ? outcomes[random_below(&seed, COUNT_OF(outcomes))] : 0;
}

Test(disturbances, futex_waits_that_return_for_no_reason)
{
	seam_intercept(end_waits_early);
	exercise();
}

static int refuse_scheduling_calls(enum call call)
{
	return call == CALL_POLICY || call == CALL_MOVE ? EPERM : 0;
}

Test(disturbances, a_sandbox_without_proc_or_scheduling_calls)
{
	pretend_proc(PROC_MISSING);
	seam_intercept(refuse_scheduling_calls);
	exercise();
}

static int dither(enum call call)
{
	static _Thread_local uint64_t seed;

	if ((call == CALL_WAIT || call == CALL_WAKE || call == CALL_THREAD) && random_below(&seed, 4) == 0)
		nap(QUAY_US(random_below(&seed, 200)));
	return 0;
}

Test(disturbances, preemption_just_before_a_wait_or_a_wake)
{
	seam_intercept(dither);
	exercise();
}

static atomic_int calm, signals_sent;

static int storm(void *unused)
{
	(void)unused;
	while (!ticks(&calm)) {
		int tids[32] = { 0 };

		new_threads(tids, COUNT_OF(tids) - 1);
		tgkill(getpid(), getpid(), SIGPROF);
		for (int *tid = tids; *tid; tid++)
			if (*tid != gettid() && tgkill(getpid(), *tid, SIGPROF) == 0)
				tick(&signals_sent);
		nap(QUAY_US(20));
	}
	return 0;
}

Test(disturbances, a_storm_of_signals)
{
	struct errand stormer;

	catch_signal(SIGPROF);
	errand_start(&stormer, storm, NULL);
	do
		exercise();
	while (ticks(&signals_sent) < 500);
	tick(&calm);
	errand_join(&stormer);
}

Test(disturbances, a_single_cpu)
{
	assert_ok(pin_to_cpu(allowed_cpu(0)));
	exercise();
}

static int offer_some_that_exit(struct submitter *submitter)
{
	if (random_below(&submitter->seed, 100) == 0)
		return quay_submit(submitter->pool, exit_thread, NULL);
	return offer_any_or_task(submitter);
}

Test(disturbances, jobs_that_exit_their_threads_in_a_flood)
{
	struct quay_pool *pool = flooded(1, offer_some_that_exit);

	await(stats(pool).threads_retired > 200);
	finish(pool);
}

static int suspend_parent(void *unused)
{
	(void)unused;
	for (int round = 0; round < 10; round++) {
		if (kill(getppid(), SIGSTOP) != 0)
			return 1;
		nap(QUAY_MS(2));
		kill(getppid(), SIGCONT);
		nap(QUAY_MS(2));
	}
	return 0;
}

static bool has_ended(int pid)
{
	siginfo_t child = { 0 };

	assert_ok(waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT));
	return child.si_pid;
}

Test(disturbances, being_stopped_and_continued)
{
	int child = child_start(suspend_parent, NULL);

	do
		exercise();
	while (!has_ended(child));
	assert_ok(child_join(child));
}

static struct gate forks_done;

/* It outlives the forks: liburcu takes a lock when a thread that has read exits, and we cannot guard that. */
static int read_for_the_first_time(void *pool)
{
	struct quay_stats snapshot;
	int error = quay_pool_stats(pool, &snapshot);

	gate_wait(&forks_done);
	return error;
}

static int offer_from_new_threads(struct submitter *submitter)
{
	int error = FORK_AMID_NEW_THREADS ? on_a_new_thread(call_submit, submitter->pool) : 0;

	return error ? error : offer_batch(submitter);
}

/* A thread's first submit and first read take locks, which a fork may catch held. */
Test(disturbances, forks_under_load)
{
	enum {
		ROUNDS = 20
	};
	struct quay_pool *pool = flooded(6, offer_from_new_threads);
	struct errand readers[ROUNDS];

	for (int round = 0; round < ROUNDS; round++) {
		flood_await(&flood, 1);
		errand_start(&readers[round], read_for_the_first_time, pool);
		if (!FORK_AMID_NEW_THREADS)
			await_eq(gate_arrived(&forks_done), round + 1);
		assert_ok(child_join(child_start(use_a_new_pool, NULL)));
	}
	gate_open(&forks_done);
	for (int round = 0; round < ROUNDS; round++)
		assert_ok(errand_join(&readers[round]));
	finish(pool);
}
