/* Submitting, leases, and what a job can ask. */
#include "calls.h"

#include <errno.h>
#include <stdatomic.h>

static struct quay_job *batch;
static struct quay_lease *lease;

static void drain_and_count(const struct load *load, uint64_t before)
{
	MUST(quay_pool_drain(load->pool, QUAY_FOREVER));
	tally_await(before + load->items);
}

static void submit(void *argument)
{
	const struct load *load = argument;
	uint64_t before = tally_total();

	for (size_t i = 0; i < load->items; i++)
		MUST(quay_submit(load->pool, tally_job, NULL));
	drain_and_count(load, before);
}

static void submit_batch(void *argument)
{
	const struct load *load = argument;
	uint64_t before = tally_total();

	MUST(quay_submit_batch(load->pool, batch, load->items));
	drain_and_count(load, before);
}

static void submit_wait(void *argument)
{
	const struct load *load = argument;
	uint64_t before = tally_total();

	for (size_t i = 0; i < load->items; i++)
		MUST(quay_submit_wait(load->pool, tally_job, NULL, QUAY_FOREVER));
	drain_and_count(load, before);
}

static void time_full_pool(const struct load *roomy)
{
	struct load load = *roomy;

	load.config.max_threads = load.config.min_threads;
	load.config.max_queued = 0;
	MUST(quay_pool_create(&load.config, &load.pool));
	time_line("submit_wait with no queue + pool_drain, a job", submit_wait, &load, load.items);
	MUST(quay_pool_destroy(load.pool));
}

static void announce_block(void *unused)
{
	quay_will_block();
	tally_job(unused);
}

static void submit_announcing(void *argument)
{
	const struct load *load = argument;
	uint64_t before = tally_total();

	for (size_t i = 0; i < load->items; i++)
		MUST(quay_submit(load->pool, announce_block, NULL));
	drain_and_count(load, before);
}

/* Only a job's first hint does anything. The pool is its own, so that later lines meet no thread it adds. */
static void time_will_block(const struct load *shared)
{
	struct load load = *shared;

	MUST(quay_pool_create(&load.config, &load.pool));
	time_line("submit + will_block + pool_drain, a job", submit_announcing, &load, load.items);
	MUST(quay_pool_destroy(load.pool));
}

static void try_until_run(void *pool)
{
	uint64_t before = tally_total();

	for (unsigned spins = 0; !accepted(quay_try_execute(pool, tally_job, NULL));)
		relax(&spins);
	tally_await(before + 1);
}

static void acquire_half(const struct load *load)
{
	MUST(quay_lease_acquire(load->pool, "bench", load->config.min_threads / 2, QUAY_FOREVER, &lease));
}

static void acquire_and_release(void *load)
{
	acquire_half(load);
	MUST(quay_lease_release(lease, QUAY_FOREVER));
}

static void lease_until_run(void *unused)
{
	uint64_t before = tally_total();

	for (unsigned spins = 0; !accepted(quay_lease_run(lease, tally_job, unused));)
		relax(&spins);
	tally_await(before + 1);
}

static void sleep_until_interrupted(void *thread_id)
{
	atomic_store_explicit((atomic_int *)thread_id, quay_current_thread(), memory_order_release);
	if (quay_sleep(QUAY_FOREVER) == -EINTR)
		tally_job(NULL);
}

static void interrupt_a_sleeper(void *pool)
{
	uint64_t before = tally_total();
	atomic_int sleeper = -1;
	int thread_id;

	MUST(quay_submit(pool, sleep_until_interrupted, &sleeper));
	for (unsigned spins = 0; (thread_id = atomic_load_explicit(&sleeper, memory_order_acquire)) < 0;)
		relax(&spins);
	MUST(quay_pool_interrupt(pool, thread_id));
	tally_await(before + 1);
}

static void ask_where(void *pool)
{
	if (quay_current_pool() != pool || quay_current_thread() < 0)
		fail("a job does not know where it runs");
}

static void ask_interrupted(void *unused)
{
	(void)unused;
	if (quay_interrupted())
		fail("a job was interrupted by nobody");
}

static void ask_interrupt_fd(void *unused)
{
	(void)unused;
	MUST(quay_interrupt_fd());
}

static void time_inside_a_job(void *pool)
{
	time_line("current_pool + current_thread", ask_where, pool, 1);
	time_line("interrupted", ask_interrupted, NULL, 1);
	time_line("interrupt_fd", ask_interrupt_fd, NULL, 1);
}

void time_job_calls(struct load *load)
{
	batch = allocate(load->items, sizeof(*batch));
	for (size_t i = 0; i < load->items; i++)
		batch[i].fn = tally_job;

	time_line("submit + pool_drain, a job", submit, load, load->items);
	time_line("submit_batch + pool_drain, a job", submit_batch, load, load->items);
	time_line("submit_wait + pool_drain, a job", submit_wait, load, load->items);
	time_full_pool(load);
	time_will_block(load);
	time_line("try_execute, until it has run", try_until_run, load->pool, 1);
	time_line("lease_acquire + lease_release, half the threads", acquire_and_release, load, 1);
	acquire_half(load);
	time_line("lease_run, until it has run", lease_until_run, NULL, 1);
	MUST(quay_lease_release(lease, QUAY_FOREVER));
	time_line("submit + sleep + pool_interrupt", interrupt_a_sleeper, load->pool, 1);
	MUST(quay_submit(load->pool, time_inside_a_job, load->pool));
	MUST(quay_pool_drain(load->pool, QUAY_FOREVER));
}
