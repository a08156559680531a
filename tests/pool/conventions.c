/* What every call promises: -EINVAL for a bad argument, errno left alone, nothing printed. */
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support.h"

SUITE(conventions);

Test(conventions, a_null_handle_is_invalid)
{
	struct quay_config config = sized(0, 1);
	struct quay_job job = { do_nothing, NULL };
	struct quay_thread_info thread;
	struct quay_stats snapshot;
	struct quay_lease *lease;
	char text[8];

	assert_eq(quay_pool_create(&config, NULL), -EINVAL);
	assert_eq(quay_pool_start(NULL), -EINVAL);
	assert_eq(quay_pool_drain(NULL, 0), -EINVAL);
	assert_eq(quay_pool_stop(NULL, 0), -EINVAL);
	assert_eq(quay_pool_abort(NULL, 0), -EINVAL);
	assert_eq(quay_pool_join(NULL, 0), -EINVAL);
	assert_eq(quay_pool_add_listener(NULL, ignore_state, NULL), -EINVAL);
	assert_eq(quay_pool_remove_listener(NULL, ignore_state, NULL), -EINVAL);
	assert_eq(quay_pool_set_config(NULL, &config), -EINVAL);
	assert_eq(quay_pool_get_config(NULL, &config), -EINVAL);
	assert_eq(quay_pool_attach(NULL), -EINVAL);
	assert_eq(quay_pool_interrupt(NULL, 0), -EINVAL);
	assert_eq(quay_pool_stats(NULL, &snapshot), -EINVAL);
	assert_eq(quay_pool_threads(NULL, &thread, 1), -EINVAL);
	assert_eq(quay_pool_dump(NULL, text, sizeof(text)), -EINVAL);
	assert_eq(quay_submit(NULL, do_nothing, NULL), -EINVAL);
	assert_eq(quay_submit_wait(NULL, do_nothing, NULL, 0), -EINVAL);
	assert_eq(quay_submit_batch(NULL, &job, 1), -EINVAL);
	assert_eq(quay_try_execute(NULL, do_nothing, NULL), -EINVAL);
	assert_eq(quay_lease_acquire(NULL, "test", 1, 0, &lease), -EINVAL);
	assert_eq(quay_lease_run(NULL, do_nothing, NULL), -EINVAL);
	assert_eq(quay_lease_release(NULL, 0), -EINVAL);
	assert_eq(quay_pool_state(NULL), QUAY_FAILED);
	assert_ok(quay_pool_destroy(NULL));
}

Test(conventions, a_bad_argument_is_invalid_and_changes_nothing)
{
	struct quay_pool *pool = create(sized(2, 4));
	struct quay_lease *lease = acquire(pool, 1), *other;
	struct quay_job jobs[] = { { do_nothing, NULL }, { NULL, NULL } };

	assert_eq(quay_pool_add_listener(pool, NULL, NULL), -EINVAL);
	assert_eq(quay_pool_set_config(pool, NULL), -EINVAL);
	assert_eq(quay_pool_get_config(pool, NULL), -EINVAL);
	assert_eq(quay_pool_interrupt(pool, -1), -EINVAL);
	assert_eq(quay_pool_stats(pool, NULL), -EINVAL);
	assert_eq(quay_pool_threads(pool, NULL, 1), -EINVAL);
	assert_eq(quay_pool_dump(pool, NULL, 1), -EINVAL);
	assert_eq(quay_submit(pool, NULL, NULL), -EINVAL);
	assert_eq(quay_submit_wait(pool, NULL, NULL, 0), -EINVAL);
	assert_eq(quay_submit_batch(pool, NULL, 1), -EINVAL);
	assert_eq(quay_submit_batch(pool, jobs, 2), -EINVAL);
	assert_eq(quay_try_execute(pool, NULL, NULL), -EINVAL);
	assert_eq(quay_lease_acquire(pool, NULL, 1, 0, &other), -EINVAL);
	assert_eq(quay_lease_acquire(pool, "test", 0, 0, &other), -EINVAL);
	assert_eq(quay_lease_acquire(pool, "test", -1, 0, &other), -EINVAL);
	assert_eq(quay_lease_acquire(pool, "test", 1, 0, NULL), -EINVAL);
	assert_eq(quay_lease_run(lease, NULL, NULL), -EINVAL);
	assert_eq(stats(pool).submitted, 0);
	assert_eq(stats(pool).leased_threads, 1);
	destroy(pool);
}

/* No system call that the library makes gives EDOM. */
#define assert_keeps_errno(call, expected) \
	(errno = EDOM, result = (call), assert_eq(errno, EDOM), assert_eq(result, expected))

Test(conventions, errno_is_left_alone)
{
	static struct gate gate;
	struct quay_config config = sized(1, 2);
	struct quay_pool *pool;
	struct quay_lease *lease;
	int result;

	config.max_queued = 0;
	config.cpus = "99999999999999999999";
	assert_keeps_errno(quay_pool_create(&config, &pool), -EINVAL);
	config.cpus = NULL;
	seam_intercept(refuse_memory);
	assert_keeps_errno(quay_pool_create(&config, &pool), -ENOMEM);
	seam_intercept(NULL);
	assert_keeps_errno(quay_pool_create(&config, &pool), 0);
	hold(pool, &gate, 2);
	assert_keeps_errno(quay_submit_wait(pool, do_nothing, NULL, QUAY_US(100)), -ETIMEDOUT);
	assert_keeps_errno(quay_lease_acquire(pool, "test", 1, QUAY_US(100), &lease), -ETIMEDOUT);
	assert_keeps_errno(quay_pool_drain(pool, QUAY_US(100)), -ETIMEDOUT);
	assert_keeps_errno(quay_pool_join(pool, QUAY_US(100)), -ETIMEDOUT);
	assert_keeps_errno(quay_pool_stop(pool, QUAY_US(100)), -ETIMEDOUT);
	assert_keeps_errno(quay_pool_dump(pool, NULL, 0) > 0, true);
	assert_keeps_errno(quay_sleep(QUAY_US(100)), 0);
	gate_open(&gate);
	assert_keeps_errno(quay_pool_destroy(pool), 0);
}

Test(conventions, a_huge_timeout_does_not_wrap)
{
	static struct gate gate;
	static const uint64_t timeouts[] = { QUAY_FOREVER - 1, INT64_MAX, (uint64_t)INT64_MAX + 1 };

	for (size_t i = 0; i < COUNT_OF(timeouts); i++) {
		struct quay_config config = sized(0, 1);

		config.idle_timeout = timeouts[i];

		struct quay_pool *pool = create(config);

		hold(pool, &gate, 1);
		gate_release(&gate, 1);
		assert_ok(quay_pool_drain(pool, timeouts[i]));
		assert_stays(stats(pool).threads, 1);
		assert_ok(quay_pool_stop(pool, timeouts[i]));
		destroy(pool);
	}
}

static void fail_to_start_then_work(void)
{
	struct quay_config config = sized(2, 4);
	struct quay_pool *pool;

	seam_intercept(refuse_threads);
	assert_eq(quay_pool_create(&config, &pool), -EAGAIN);
	seam_intercept(NULL);
	pool = create(config);
	assert_jobs_meet(pool, 4);
	assert_ok(quay_pool_abort(pool, PATIENCE));
	destroy(pool);
}

Test(conventions, nothing_is_printed)
{
	int capture = memfd_create("output", 0), out = dup(STDOUT_FILENO), err = dup(STDERR_FILENO);

	assert_eq(dup2(capture, STDOUT_FILENO), STDOUT_FILENO);
	assert_eq(dup2(capture, STDERR_FILENO), STDERR_FILENO);
	fail_to_start_then_work();
	fflush(NULL);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	assert_eq(lseek(capture, 0, SEEK_END), 0);
}

Test(conventions, signals_stay_the_programs)
{
	struct sigaction before[NSIG] = { 0 };
	sigset_t mask_before, mask_after;

	pthread_sigmask(SIG_SETMASK, NULL, &mask_before);
	for (int signal = 1; signal < NSIG; signal++)
		sigaction(signal, NULL, &before[signal]);
	fail_to_start_then_work();
	pthread_sigmask(SIG_SETMASK, NULL, &mask_after);
	for (int signal = 1; signal < NSIG; signal++) {
		struct sigaction after = { 0 };

		sigaction(signal, NULL, &after);
		cr_assert(after.sa_handler == before[signal].sa_handler, "signal %d has a new handler",
		          signal);
		assert_eq(sigismember(&mask_after, signal), sigismember(&mask_before, signal));
	}
}

Test(conventions, pools_are_independent)
{
	static struct gate gate;
	struct quay_config config = sized(1, 1);

	config.max_queued = 0;

	struct quay_pool *full = create(config), *other = create(config);

	hold(full, &gate, 1);
	assert_eq(call_submit(full), -EAGAIN);
	assert_eq(quay_pool_abort(full, 0), -ETIMEDOUT);
	assert_eq(in_job(other, call_submit, full), -ESHUTDOWN);
	drain(other);
	gate_open(&gate);
	assert_ok(in_job(other, call_destroy, full));
	assert_eq(stats(other).rejected, 0);
	destroy(other);
}
