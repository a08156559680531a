/* One job at a time, back to back, from the submit until the submitter sees the job's answer. */
#include "workloads.h"

#include <stdatomic.h>

/* The latest trips are kept: enough for a steady median, and quick to sort. */
enum {
	MAX_SAMPLES = 1 << 15
};

static struct {
	CACHE_ALIGNED _Atomic(void *) ticket;
} answer;

static void answering_job(void *ticket)
{
	atomic_store_explicit(&answer.ticket, ticket, memory_order_release);
	tally_job(NULL);
}

static uint64_t time_trip(struct peer *pool, bool (*offer)(struct peer *, peer_fn, void *), void *ticket)
{
	uint64_t began;

	for (unsigned spins = 0; began = now(), !offer(pool, answering_job, ticket);)
		relax(&spins);
	for (unsigned spins = 0; atomic_load_explicit(&answer.ticket, memory_order_acquire) != ticket;)
		relax(&spins);
	return now() - began;
}

void measure_round_trips(struct peer *pool, bool (*offer)(struct peer *, peer_fn, void *))
{
	uint64_t *samples = allocate(MAX_SAMPLES, sizeof(*samples));
	uint64_t trips = 0;

	for (uint64_t end = now() + warm_up_time() + measured_time(); now() < end; trips++) {
		uint64_t *sample = &samples[trips % MAX_SAMPLES];

		*sample = time_trip(pool, offer, sample);
	}
	tally_check(trips);

	size_t count = trips < MAX_SAMPLES ? trips : MAX_SAMPLES;

	report_percentiles(samples, count);
}

bool offer_by_submit(struct peer *pool, peer_fn fn, void *arg)
{
	peer_submit(pool, fn, arg);
	return true;
}

WORKLOAD(round_trip)
{
	measure_round_trips(start_pool(), offer_by_submit);
}
