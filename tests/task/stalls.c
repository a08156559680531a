/* The stall hook, and what it and the dump call the running job. */
#include <string.h>

#include "spy.h"

SUITE(stalls);

#define STALL_TIMEOUT QUAY_MS(4)

static struct gate gate;
static struct spy spy = { .gate = &gate };
static atomic_int reports;
static struct quay_job stalled;
static uint64_t stalled_for;

/* On a busy machine other jobs stall too. */
static void note_stall(int thread_id, struct quay_job job, uint64_t running_for, void *awaited)
{
	if (job.arg != awaited || thread_id < 0)
		return;
	stalled = job;
	stalled_for = running_for;
	reports++;
}

static struct quay_pool *watching(void *awaited, int threads, bool record_latency)
{
	struct quay_config config = sized(threads, threads);

	config.stall_timeout = STALL_TIMEOUT;
	config.on_stall = note_stall;
	config.user = awaited;
	config.record_latency = record_latency;
	return create(config);
}

static void assert_stall_of(struct quay_pool *pool, quay_fn fn, const char *symbol)
{
	char dump[4096];
	int before = gate.passes;

	await_eq(reports, before + 1);
	cr_assert(stalled.fn == fn);
	assert_le(STALL_TIMEOUT, stalled_for);
	assert_stays(reports, before + 1);
	assert_le(quay_pool_dump(pool, dump, sizeof(dump)), sizeof(dump));
	cr_assert(strstr(dump, symbol), "%s", dump);
	gate_release(&gate, 1);
	drain(pool);
}

Test(stalls, each_long_job_is_reported_once_after_a_quiet_spell_too)
{
	for (int record_latency = 0; record_latency < 2; record_latency++) {
		struct quay_pool *pool = watching(&gate, 2, record_latency);

		for (int round = 0; round < 2; round++) {
			await_all_parked(pool);
			assert_stays(reports, gate.passes);
			assert_ok(quay_submit(pool, gate_wait, &gate));
			assert_stall_of(pool, gate_wait, "running gate_wait(");
		}
		destroy(pool);
	}
}

static void run_spy_inside(void *pool)
{
	if (quay_task_submit(pool, &spy.task) == 0)
		call_task_wait(&spy.task);
}

Test(stalls, a_task_is_named_by_its_run_on_a_strand_and_inside_a_wait_too)
{
	struct quay_pool *pool = watching(&spy, 1, false);

	assert_ok(quay_task_submit(pool, waited(&spy)));
	assert_stall_of(pool, (quay_fn)spy_run, "running spy_run(");
	assert_ok(quay_submit(pool, run_spy_inside, pool));
	assert_stall_of(pool, (quay_fn)spy_run, "running spy_run(");
	spy.task.strand = new_strand(pool);
	assert_ok(quay_task_submit(pool, &spy.task));
	assert_stall_of(pool, (quay_fn)spy_run, "running spy_run(");
	destroy(pool);
}

Test(stalls, a_leased_job_may_run_for_ever)
{
	struct quay_pool *pool = watching(&gate, 2, false);

	assert_ok(quay_lease_run(acquire(pool, 1), gate_wait, &gate));
	await_eq(gate_arrived(&gate), 1);
	assert_ok(quay_submit(pool, do_nothing, NULL));
	assert_stays(reports, 0);
	gate_open(&gate);
	destroy(pool);
}
