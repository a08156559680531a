/* An interrupt ends whatever one job waits in, and never reaches the next. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "support.h"

SUITE(interrupts);

static struct gate gate;
static atomic_int worker_id;

static struct quay_pool *with_a_signal(int threads)
{
	struct quay_config config = sized(threads, threads);

	catch_signal(SIGUSR1);
	config.interrupt_signal = SIGUSR1;
	return create(config);
}

static int poll_interrupt_fd(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = quay_interrupt_fd(), .events = POLLIN }, 1, timeout_ms);
}

static int block_in_poll(void *unused)
{
	(void)unused;
	return poll_interrupt_fd(-1) == 1 && quay_interrupted() ? -EINTR : 0;
}

static int block_in_read(void *unused)
{
	int ends[2];
	char byte;

	(void)unused;
	if (pipe(ends) != 0)
		return 0;
	return read(ends[0], &byte, 1) < 0 && quay_interrupted() ? -errno : 0;
}

static void assert_both_ways_end(struct quay_pool *pool, int (*block)(void *unused))
{
	for (int aborting = 0; aborting < 2; aborting++) {
		struct errand job = { .run = block };

		assert_ok(quay_submit(pool, errand_job, &job));
		await_blocked(&job);
		assert_ok(aborting ? call_abort(pool) : quay_pool_interrupt(pool, 0));
		assert_eq(errand_result(&job), -EINTR);
	}
	destroy(pool);
}

Test(interrupts, end_quay_sleep)
{
	assert_both_ways_end(create(sized(1, 1)), call_sleep);
}

Test(interrupts, end_a_poll_on_the_descriptor)
{
	assert_both_ways_end(create(sized(1, 1)), block_in_poll);
}

Test(interrupts, end_a_read_through_the_signal)
{
	assert_both_ways_end(with_a_signal(1), block_in_read);
}

static int sleep_briefly(void *unused)
{
	uint64_t start = quay_now();

	(void)unused;
	return quay_sleep(0) || quay_sleep(QUAY_MS(2)) || quay_now() - start < QUAY_MS(2);
}

Test(interrupts, without_one_a_sleep_lasts_its_time)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(in_job(pool, sleep_briefly, NULL));
	assert_ok(sleep_briefly(NULL));
	destroy(pool);
}

Test(interrupts, need_a_running_job)
{
	struct quay_pool *pool = create(sized(1, 4));

	cr_assert(!quay_interrupted());
	assert_eq(quay_interrupt_fd(), -ESRCH);
	assert_eq(quay_pool_interrupt(pool, 0), -ESRCH);
	assert_eq(quay_pool_interrupt(pool, 3), -ESRCH);
	assert_jobs_meet(pool, 1);
	await_all_parked(pool);
	assert_eq(quay_pool_interrupt(pool, 0), -ESRCH);
	destroy(pool);
}

/* Through how many of the three ways to ask does this job see an interrupt? */
static int count_signs(void *unused)
{
	(void)unused;
	return quay_interrupted() + (poll_interrupt_fd(0) == 1) + (quay_sleep(1) == -EINTR);
}

static int count_signs_once_released(void *unused)
{
	atomic_store_explicit(&worker_id, quay_current_thread(), memory_order_relaxed);
	gate_wait(&gate);
	return count_signs(unused);
}

Test(interrupts, reach_only_the_named_thread)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand jobs[] = { { .run = count_signs_once_released }, { .run = count_signs_once_released } };

	for (int i = 0; i < 2; i++) {
		assert_ok(quay_submit(pool, errand_job, &jobs[i]));
		await_eq(gate_arrived(&gate), i + 1);
	}
	assert_ok(quay_pool_interrupt(pool, ticks(&worker_id)));
	gate_open(&gate);
	assert_eq(errand_result(&jobs[0]), 0);
	assert_eq(errand_result(&jobs[1]), 3);
	destroy(pool);
}

static struct quay_lease *lease;

static int lease_run(struct quay_pool *pool, quay_fn fn, void *arg)
{
	(void)pool;
	return quay_lease_run(lease, fn, arg);
}

/* Interrupts a job, then starts another in the same way on the same thread. */
static void assert_the_next_job_is_spared(struct quay_pool *pool,
                                          int (*start)(struct quay_pool *, quay_fn, void *),
                                          bool queued_behind)
{
	for (int round = 1; round <= 10; round++) {
		struct errand first = { .run = count_signs_once_released }, next = { .run = count_signs };

		await_eq(start(pool, errand_job, &first), 0);
		await_eq(gate_arrived(&gate), round);
		if (queued_behind)
			assert_ok(start(pool, errand_job, &next));
		assert_ok(quay_pool_interrupt(pool, ticks(&worker_id)));
		gate_release(&gate, 1);
		assert_eq(errand_result(&first), 3);
		if (!queued_behind)
			await_eq(start(pool, errand_job, &next), 0);
		assert_eq(errand_result(&next), 0);
		assert_eq(errand_tid(&next), errand_tid(&first));
	}
	destroy(pool);
}

Test(interrupts, spare_the_next_job_from_the_queue)
{
	assert_the_next_job_is_spared(create(sized(1, 1)), quay_submit, true);
}

Test(interrupts, spare_the_next_job_that_is_handed_off)
{
	struct quay_config config = sized(1, 1);

	config.idle = QUAY_IDLE_SPIN;
	assert_the_next_job_is_spared(create(config), quay_submit, false);
}

Test(interrupts, spare_the_next_try)
{
	assert_the_next_job_is_spared(create(sized(1, 1)), quay_try_execute, false);
}

Test(interrupts, spare_the_next_job_of_a_lease)
{
	struct quay_pool *pool = create(sized(2, 2));

	lease = acquire(pool, 1);
	assert_the_next_job_is_spared(pool, lease_run, false);
}

static struct gate sender_gate;
static _Thread_local bool is_sender;

static int pause_the_sender(enum call call)
{
	if (call == CALL_WAKE && is_sender)
		gate_wait(&sender_gate);
	return 0;
}

static int interrupt_slowly(void *pool)
{
	is_sender = true;
	return quay_pool_interrupt(pool, 0);
}

static int prepare_to_be_interrupted(void *unused)
{
	count_signs(unused);
	gate_wait(&gate);
	return 0;
}

Test(interrupts, whose_sender_is_slow_spare_the_next_job)
{
	struct quay_pool *pool = with_a_signal(1);
	struct errand first = { .run = prepare_to_be_interrupted },
	              next = { .run = count_signs_once_released }, sender;

	assert_ok(quay_submit(pool, errand_job, &first));
	assert_ok(quay_submit(pool, errand_job, &next));
	await_eq(gate_arrived(&gate), 1);
	seam_intercept(pause_the_sender);
	errand_start(&sender, interrupt_slowly, pool);
	await(gate_arrived(&sender_gate) || errand_done(&sender));
	gate_release(&gate, 1);
	errand_result(&first);
	nap(GLANCE);
	gate_open(&sender_gate);
	assert_ok(errand_join(&sender));
	gate_open(&gate);
	assert_eq(errand_result(&next), 0);
	destroy(pool);
}

static void work_for(void *time)
{
	for (uint64_t until = quay_now() + (uintptr_t)time; quay_now() < until;)
		continue;
}

static int count_signs_and_signals(void *unused)
{
	return (nanosleep(&(struct timespec){ .tv_nsec = 1000 }, NULL) != 0) + count_signs(unused);
}

Test(interrupts, that_race_the_end_of_a_job_spare_the_next)
{
	struct quay_pool *pool = with_a_signal(1);
	uint64_t seed = 1;

	for (int round = 0; round < 100; round++) {
		assert_ok(quay_submit(pool, work_for, (void *)(uintptr_t)random_below(&seed, QUAY_US(40))));
		work_for((void *)(uintptr_t)random_below(&seed, QUAY_US(60)));

		int error = quay_pool_interrupt(pool, 0);

		cr_assert(error == 0 || error == -ESRCH);
		assert_eq(in_job(pool, count_signs_and_signals, NULL), 0);
	}
	destroy(pool);
}

static int refuse_descriptors(enum call call)
{
	return call == CALL_DESCRIPTOR ? EMFILE : 0;
}

Test(interrupts, the_descriptor_is_made_on_first_use_and_closed_with_the_pool)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_jobs_meet(pool, 1);
	assert_eq(seam_calls(CALL_DESCRIPTOR), 0);
	seam_intercept(refuse_descriptors);
	assert_eq(in_job(pool, call_interrupt_fd, NULL), -EMFILE);
	seam_intercept(NULL);

	int fd = in_job(pool, call_interrupt_fd, NULL);

	assert_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	assert_eq(in_job(pool, call_interrupt_fd, NULL), fd);
	destroy(pool);
	assert_eq(fcntl(fd, F_GETFD), -1);
}
