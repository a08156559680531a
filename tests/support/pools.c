#include "pools.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#include "check.h"
#include "seam.h"

#define MOST_WORKERS 256

struct quay_config sized(int min_threads, int max_threads)
{
	struct quay_config config;

	quay_config_init(&config);
	config.min_threads = min_threads;
	config.max_threads = max_threads;
	config.reserved_threads = 0;
	return config;
}

struct quay_config limited(int min_threads, int max_threads, int parallelism)
{
	struct quay_config config = sized(min_threads, max_threads);

	config.parallelism = parallelism;
	return config;
}

struct quay_pool *create(struct quay_config config)
{
	struct quay_pool *pool = NULL;

	assert_ok(quay_pool_create(&config, &pool));
	return pool;
}

void destroy(struct quay_pool *pool)
{
	assert_ok(quay_pool_stop(pool, PATIENCE));
	assert_ok(quay_pool_destroy(pool));
}

void drain(struct quay_pool *pool)
{
	assert_ok(quay_pool_drain(pool, PATIENCE));
}

struct quay_config config_of(const struct quay_pool *pool)
{
	struct quay_config config;

	assert_ok(quay_pool_get_config(pool, &config));
	return config;
}

int resize(struct quay_pool *pool, int min_threads, int max_threads)
{
	struct quay_config config = config_of(pool);

	config.min_threads = min_threads;
	config.max_threads = max_threads;
	return quay_pool_set_config(pool, &config);
}

void set_parallelism(struct quay_pool *pool, int parallelism)
{
	struct quay_config config = config_of(pool);

	config.parallelism = parallelism;
	assert_ok(quay_pool_set_config(pool, &config));
}

void set_idle_timeout(struct quay_pool *pool, uint64_t idle_timeout)
{
	struct quay_config config = config_of(pool);

	config.idle_timeout = idle_timeout;
	assert_ok(quay_pool_set_config(pool, &config));
}

struct quay_lease *acquire(struct quay_pool *pool, int threads)
{
	struct quay_lease *lease = NULL;

	assert_ok(quay_lease_acquire(pool, "test", threads, PATIENCE, &lease));
	return lease;
}

#define REQUIRE(identity) \
	if (!(identity))  \
	return #identity

const char *broken_identity(const struct quay_stats *s)
{
	REQUIRE(s->threads == s->ready_threads + s->leased_threads + s->utilized_threads);
	REQUIRE(s->ready_threads == s->idle_threads + s->available_reserved_threads);
	REQUIRE(s->busy_threads == s->utilized_threads + s->leased_threads);
	REQUIRE(s->max_available_threads == s->max_threads - s->leased_threads);
	REQUIRE(s->idle_threads >= 0 && s->leased_threads >= 0 && s->utilized_threads >= 0);
	REQUIRE(s->available_reserved_threads >= 0 && s->available_reserved_threads <= s->reserved_threads);
	REQUIRE(s->min_threads <= s->max_threads && s->threads <= s->peak_threads);
	REQUIRE(s->completed + s->cancelled <= s->submitted);
	REQUIRE(s->queued <= s->submitted && s->queued <= s->peak_queued);
	REQUIRE(s->threads_retired <= s->threads_started);
	REQUIRE(s->max_available_threads > 0);

	double share = (double)s->utilized_threads / s->max_available_threads;
	double utilization = share < 1 ? share : 1;

	REQUIRE(s->utilization > utilization - 1e-9 && s->utilization < utilization + 1e-9);
	return NULL;
}

struct quay_stats stats(const struct quay_pool *pool)
{
	struct quay_stats snapshot;

	assert_ok(quay_pool_stats(pool, &snapshot));

	const char *broken = broken_identity(&snapshot);

	cr_assert(!broken, "a snapshot breaks %s", broken);
	return snapshot;
}

int threads_in_state(const struct quay_pool *pool, const char *state)
{
	struct quay_thread_info threads[MOST_WORKERS];
	int count = quay_pool_threads(pool, threads, MOST_WORKERS), found = 0;

	assert_le(0, count);
	assert_le(count, MOST_WORKERS);
	for (int i = 0; i < count; i++)
		found += strcmp(threads[i].state, state) == 0;
	return found;
}

void await_all_parked(const struct quay_pool *pool)
{
	await_eq(threads_in_state(pool, "parked"), stats(pool).threads);
}

void submit_many(struct quay_pool *pool, int count, quay_fn fn, void *arg)
{
	for (int i = 0; i < count; i++)
		assert_ok(quay_submit(pool, fn, arg));
}

int fill(struct quay_pool *pool, quay_fn fn, void *arg)
{
	int accepted = 0, error;

	while ((error = quay_submit(pool, fn, arg)) == 0)
		accepted++;
	return error == -EAGAIN ? accepted : error;
}

void hold(struct quay_pool *pool, struct gate *gate, int count)
{
	int before = gate_arrived(gate);

	submit_many(pool, count, gate_wait, gate);
	await_eq(gate_arrived(gate), before + count);
}

void submit_behind_backlog(struct quay_pool *pool, const struct quay_job *jobs, size_t count)
{
	static struct gate start;

	seam_intercept(refuse_threads);
	hold(pool, &start, 1);
	submit_many(pool, 100000, do_nothing, NULL);
	assert_ok(quay_submit_batch(pool, jobs, count));
	gate_release(&start, 1);
}

void assert_jobs_meet(struct quay_pool *pool, int count)
{
	struct meeting meeting = { .parties = count };

	submit_many(pool, count, meet, &meeting);
	await_eq(gate_arrived(&meeting.gate), count);
	drain(pool);
}

int in_job(struct quay_pool *pool, int (*run)(void *arg), void *arg)
{
	struct errand errand = { .run = run, .arg = arg };

	assert_ok(quay_submit(pool, errand_job, &errand));
	return errand_result(&errand);
}

int call_start(void *pool)
{
	return quay_pool_start(pool);
}

int call_drain(void *pool)
{
	return quay_pool_drain(pool, PATIENCE);
}

int call_stop(void *pool)
{
	return quay_pool_stop(pool, PATIENCE);
}

int call_abort(void *pool)
{
	return quay_pool_abort(pool, PATIENCE);
}

int call_join(void *pool)
{
	return quay_pool_join(pool, PATIENCE);
}

int call_destroy(void *pool)
{
	return quay_pool_destroy(pool);
}

int call_submit(void *pool)
{
	return quay_submit(pool, do_nothing, NULL);
}

int call_sleep(void *unused)
{
	(void)unused;
	return quay_sleep(QUAY_FOREVER);
}

int call_interrupt_fd(void *unused)
{
	(void)unused;
	return quay_interrupt_fd();
}

int use_a_new_pool(void *unused)
{
	struct meeting meeting = { .parties = 2 };
	struct quay_config config = sized(1, 2);
	struct quay_pool *pool;

	(void)unused;
	return quay_pool_create(&config, &pool) || quay_submit(pool, meet, &meeting) ||
	       quay_submit(pool, meet, &meeting) || quay_pool_dump(pool, NULL, 0) <= 0 ||
	       quay_pool_destroy(pool) || gate_arrived(&meeting.gate) != 2;
}

void ignore_state(struct quay_pool *pool, enum quay_state state, int error, void *user)
{
	(void)pool, (void)state, (void)error, (void)user;
}

/* Defined only under a sanitizer, which replaces glibc's allocator. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

size_t memory_in_use(void)
{
	if (__sanitizer_get_current_allocated_bytes)
		return __sanitizer_get_current_allocated_bytes() + seam_resident_bytes();

	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd + seam_resident_bytes();
}
