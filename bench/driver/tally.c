/* Counts finished jobs at the cost of one load and one store to a line that no other thread writes. */
#include "driver.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

/* A count that stands still for this long has lost a job. */
#define PATIENCE (3 * SECOND)
#define POLL_INTERVAL (100 * MICROSECOND)

/* Room for executors that keep replacing their threads. */
enum {
	MAX_COUNTERS = 1 << 15
};

static struct counter {
	CACHE_ALIGNED _Atomic uint64_t jobs;
} counters[MAX_COUNTERS];
static CACHE_ALIGNED atomic_size_t counters_in_use;
/* The model saves each job a call, and suits an archive that only executables link. */
static _Thread_local struct counter *own_counter __attribute__((tls_model("local-exec")));

__attribute__((noinline, cold)) static void tally_first_job(void)
{
	size_t index = atomic_fetch_add_explicit(&counters_in_use, 1, memory_order_relaxed);

	if (index >= MAX_COUNTERS)
		fail("jobs ran on more than %d threads", MAX_COUNTERS);
	own_counter = &counters[index];
	atomic_store_explicit(&own_counter->jobs, 1, memory_order_release);
}

void tally_job(void *unused)
{
	struct counter *counter = own_counter;

	(void)unused;
	if (!counter) {
		tally_first_job();
		return;
	}
	uint64_t jobs = atomic_load_explicit(&counter->jobs, memory_order_relaxed);
	/* Release: whoever has counted a job may read what it wrote. */
	atomic_store_explicit(&counter->jobs, jobs + 1, memory_order_release);
}

uint64_t tally_total(void)
{
	size_t in_use = atomic_load_explicit(&counters_in_use, memory_order_relaxed);
	uint64_t total = 0;

	for (size_t i = 0; i < in_use && i < MAX_COUNTERS; i++)
		total += atomic_load_explicit(&counters[i].jobs, memory_order_acquire);
	return total;
}

static void await_total(uint64_t total, bool asleep)
{
	uint64_t last = 0;
	uint64_t moved_at = now();

	for (uint64_t seen; (seen = tally_total()) != total; last = seen) {
		if (seen != last)
			moved_at = now();
		if (seen > total || now() - moved_at > PATIENCE)
			fail("wrong job count: %" PRIu64 " submitted, %" PRIu64 " run", total, seen);
		if (asleep)
			sleep_for(POLL_INTERVAL);
		else
			sched_yield();
	}
}

void tally_await(uint64_t total)
{
	await_total(total, false);
}

void tally_check(uint64_t total)
{
	await_total(total, true);
	sleep_for(MILLISECOND);
	await_total(total, true);
}

double tally_rate(void)
{
	sleep_for(warm_up_time());
	usage_begin();

	uint64_t began = now();
	uint64_t before = tally_total();

	sleep_for(measured_time());

	uint64_t jobs = tally_total() - before;

	return (double)jobs * MICROSECOND / (double)(now() - began);
}
