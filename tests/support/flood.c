#include "flood.h"

#include <errno.h>

#include "check.h"
#include "pools.h"

/* Longer than one of the queue's own batches. */
#define LONGEST_BATCH 300
#define REFUSALS_PER_NAP 16

static int one_or(struct quay_job job, int error)
{
	return ledger_record(job, error) ? error : 1;
}

int offer_one(struct submitter *submitter)
{
	struct quay_job job = ledger_issue(submitter->ledger);

	return one_or(job, quay_submit(submitter->pool, job.fn, job.arg));
}

int offer_waiting(struct submitter *submitter)
{
	struct quay_job job = ledger_issue(submitter->ledger);

	return one_or(job, quay_submit_wait(submitter->pool, job.fn, job.arg, QUAY_FOREVER));
}

int offer_try(struct submitter *submitter)
{
	struct quay_job job = ledger_issue(submitter->ledger);

	return one_or(job, quay_try_execute(submitter->pool, job.fn, job.arg));
}

int offer_batch(struct submitter *submitter)
{
	struct quay_job jobs[LONGEST_BATCH];
	uint32_t longest = random_below(&submitter->seed, 16) ? 4 : LONGEST_BATCH;
	size_t count = 1 + random_below(&submitter->seed, longest);

	for (size_t i = 0; i < count; i++)
		jobs[i] = ledger_issue(submitter->ledger);

	int error = quay_submit_batch(submitter->pool, jobs, count);

	for (size_t i = 0; i < count; i++)
		ledger_record(jobs[i], error);
	return error ? error : (int)count;
}

int offer_any(struct submitter *submitter)
{
	static const offer_fn offers[] = { offer_one, offer_one, offer_waiting, offer_batch, offer_try };

	return offers[random_below(&submitter->seed, COUNT_OF(offers))](submitter);
}

static bool is_refusal(int error)
{
	return error == -EAGAIN || error == -EBUSY || error == -ESHUTDOWN || error == -ENOMEM;
}

static int submit_until_ended(void *arg)
{
	struct submitter *submitter = arg;
	struct flood *flood = submitter->flood;
	uint64_t accepted = 0, refusals = 0;
	int error = quay_pool_attach(submitter->pool);

	gate_wait(&flood->start);
	if (error)
		return error;
	while (!atomic_load_explicit(&flood->ending, memory_order_relaxed)) {
		int result = flood->offer(submitter);

		if (result >= 0)
			atomic_store_explicit(&submitter->accepted, accepted += (uint64_t)result,
			                      memory_order_relaxed);
		else if (!is_refusal(result))
			return result;
		else if (++refusals % REFUSALS_PER_NAP == 0)
			nap(QUAY_US(20));
	}
	return 0;
}

void flood_start(struct flood *flood, struct quay_pool *pool, int submitters, offer_fn offer)
{
	*flood = (struct flood){ .offer = offer, .count = submitters };
	for (int i = 0; i < submitters; i++) {
		struct submitter *submitter = &flood->submitters[i];

		*submitter = (struct submitter){
			.pool = pool, .ledger = ledger_open(), .seed = (uint64_t)i, .flood = flood
		};
		errand_start(&submitter->errand, submit_until_ended, submitter);
	}
	await_eq(gate_arrived(&flood->start), submitters);
	gate_open(&flood->start);
}

uint64_t flood_accepted(struct flood *flood)
{
	uint64_t accepted = 0;

	for (int i = 0; i < flood->count; i++)
		accepted += atomic_load_explicit(&flood->submitters[i].accepted, memory_order_relaxed);
	return accepted;
}

void flood_await(struct flood *flood, uint64_t jobs)
{
	uint64_t goal = flood_accepted(flood) + jobs;

	await(flood_accepted(flood) >= goal);
}

void flood_halt(struct flood *flood)
{
	if (atomic_exchange_explicit(&flood->ending, true, memory_order_relaxed))
		return;
	for (int i = 0; i < flood->count; i++)
		assert_ok(errand_join(&flood->submitters[i].errand));
}

struct tally flood_end(struct flood *flood)
{
	struct tally tally = { 0 };

	flood_halt(flood);
	drain(flood->submitters[0].pool);
	for (int i = 0; i < flood->count; i++)
		ledger_close(flood->submitters[i].ledger, &tally);
	assert_balanced(tally);
	return tally;
}
