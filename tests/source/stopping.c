/* How a source starts, and every way in which it ends. */
#include <fcntl.h>

#include "feed.h"

SUITE(stopping);

static struct feed feed;
static struct gate gate;
static atomic_int ran, last_error;

/* It ignores the stop until the gate opens, and then has a blocking job. */
static enum quay_yield produce_late(struct quay_source *source, struct quay_job *job, void *user)
{
	(void)source;
	(void)user;
	gate_wait(&gate);
	*job = (struct quay_job){ tick, &ran };
	return QUAY_YIELD_BLOCKING;
}

static enum quay_yield produce_asleep(struct quay_source *source, struct quay_job *job, void *user)
{
	(void)source;
	(void)job;
	errand_job(user);
	return QUAY_YIELD_AGAIN;
}

static void note_error(struct quay_job job, int error, void *user)
{
	(void)job;
	(void)user;
	last_error = error;
}

static const struct quay_source_ops late = { produce_late, note_error };

static struct quay_source *start_late_source(struct quay_pool *pool)
{
	struct quay_source *source;

	assert_ok(quay_source_start(pool, "late", &late, NULL, &source));
	await_eq(gate_arrived(&gate), 1);
	return source;
}

static int refuse_descriptors(enum call call)
{
	return call == CALL_DESCRIPTOR ? EMFILE : 0;
}

Test(stopping, a_start_that_fails_leaves_nothing)
{
	struct quay_pool *pool = create(sized(0, 1));
	struct quay_source *source;

	assert_eq(quay_source_start(NULL, "s", &late, NULL, &source), -EINVAL);
	assert_eq(quay_source_start(pool, NULL, &late, NULL, &source), -EINVAL);
	assert_eq(quay_source_start(pool, "s", NULL, NULL, &source), -EINVAL);
	assert_eq(quay_source_start(pool, "s", &late, NULL, NULL), -EINVAL);
	assert_eq(
	        quay_source_start(pool, "s", &(struct quay_source_ops){ produce_late, NULL }, NULL, &source),
	        -EINVAL);
	assert_eq(quay_source_start(pool, "s", &late, NULL, &source), -ENOSPC);
	seam_intercept(refuse_descriptors);
	assert_eq(quay_source_start(pool, "s", &late, NULL, &source), -EMFILE);
	seam_intercept(refuse_memory);
	assert_eq(quay_source_start(pool, "s", &late, NULL, &source), -ENOMEM);
	seam_intercept(NULL);
	assert_ok(call_stop(pool));
	assert_eq(quay_source_start(pool, "s", &late, NULL, &source), -ESHUTDOWN);
	cr_assert(!source);
	assert_eq(quay_source_fd(NULL), -EINVAL);
	assert_eq(quay_source_stop(NULL, 0), -EINVAL);
	assert_eq(gate_arrived(&gate), 0);
	destroy(pool);
}

Test(stopping, a_stop_gives_back_the_thread_and_the_descriptor)
{
	struct quay_pool *pool = create(sized(0, 2));

	feed_start(&feed, pool);

	int fd = quay_source_fd(feed.source);
	cr_assert(!is_readable(fd));
	assert_ok(feed_stop(&feed));
	assert_eq(fcntl(fd, F_GETFD), -1);
	assert_eq(stats(pool).leased_threads, 0);
	assert_jobs_meet(pool, 2);
	destroy(pool);
}

Test(stopping, a_stop_interrupts_produce)
{
	struct quay_pool *pool = create(sized(0, 2));
	struct quay_source_ops ops = { produce_asleep, note_error };
	struct errand sleep = { .run = call_sleep };
	struct quay_source *source;

	assert_ok(quay_source_start(pool, "asleep", &ops, &sleep, &source));
	await_blocked(&sleep);
	assert_ok(quay_source_stop(source, PATIENCE));
	assert_eq(sleep.result, -EINTR);
	destroy(pool);
}

Test(stopping, a_stop_that_times_out_keeps_the_handle_and_the_last_job)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_source *source = start_late_source(pool);

	assert_eq(quay_source_stop(source, QUAY_MS(1)), -ETIMEDOUT);
	cr_assert(is_readable(quay_source_fd(source)));
	gate_open(&gate);
	assert_ok(quay_source_stop(source, PATIENCE));
	drain(pool);
	assert_eq(ticks(&ran), 1);
	destroy(pool);
}

Test(stopping, a_stop_neither_waits_for_a_blocking_job_nor_interrupts_it)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand job = { .run = call_sleep };

	feed_start(&feed, pool);
	await_eq(threads_in_state(pool, "parked"), 1);
	feed_send(&feed, QUAY_YIELD_BLOCKING, errand_job, &job);
	await_blocked(&job);
	assert_ok(feed_stop(&feed));
	assert_stays(errand_done(&job), false);
	assert_ok(call_abort(pool));
	assert_eq(job.result, -EINTR);
	destroy(pool);
}

Test(stopping, only_a_blocking_job_may_stop_its_own_source)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct errand inline_job = { .run = feed_stop, .arg = &feed },
	              job = { .run = feed_stop, .arg = &feed };

	feed_start(&feed, pool);
	feed_send(&feed, QUAY_YIELD_NON_BLOCKING, errand_job, &inline_job);
	assert_eq(errand_result(&inline_job), -EDEADLK);
	feed_send(&feed, QUAY_YIELD_BLOCKING, errand_job, &job);
	assert_ok(errand_result(&job));
	destroy(pool);
}

Test(stopping, a_source_that_ends_gives_back_its_thread)
{
	struct quay_pool *pool = create(sized(0, 2));

	feed_start(&feed, pool);
	feed_send(&feed, QUAY_YIELD_END, NULL, NULL);
	assert_jobs_meet(pool, 2);
	assert_eq(stats(pool).leased_threads, 0);
	assert_ok(quay_source_stop(feed.source, 0));
	destroy(pool);
}

Test(stopping, a_stop_of_the_pool_ends_the_source_for_good)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_source *source = start_late_source(pool);

	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	cr_assert(is_readable(quay_source_fd(source)));
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(last_error, -ESHUTDOWN);
	assert_eq(stats(pool).rejected, 1);
	assert_ok(quay_pool_start(pool));
	assert_jobs_meet(pool, 2);
	assert_eq(gate_arrived(&gate), 1);
	assert_ok(quay_source_stop(source, 0));
	destroy(pool);
}

Test(stopping, destroying_the_pool_frees_the_source)
{
	struct quay_pool *pool = create(sized(0, 2));

	feed_start(&feed, pool);

	int fd = quay_source_fd(feed.source);
	destroy(pool);
	assert_eq(fcntl(fd, F_GETFD), -1);
}
