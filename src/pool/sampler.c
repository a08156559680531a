#include "pool/sampler.h"

#include "os/memory.h"
#include "pool/pool.h"

/* A submitter can afford one sample in this time: each costs it and a worker some 100 ns. */
#define SAMPLE_PRICE QUAY_US(40)

/* It may run up a debt of so many before its blocks double, so that a burst is timed job by job. */
#define SAMPLES_PER_DOUBLING 1024
#define MAX_DOUBLINGS 12

struct sample {
	struct quay_job job;
	uint64_t queued_at;
	uint16_t weight;
};

int sampler_create(struct sampler **sampler, const struct quay_config *config, struct event *bell)
{
	if (!config->record_latency)
		return 0;
	if (!(*sampler = memory_map(sizeof(**sampler))))
		return -ENOMEM;
	return slips_init(&(*sampler)->slips, sizeof(struct sample), config, bell);
}

void sampler_destroy(struct sampler *sampler)
{
	if (sampler)
		slips_destroy(&sampler->slips);
	memory_unmap(sampler, sizeof(*sampler));
}

static uint32_t scramble(uint64_t seed)
{
	return (uint32_t)(seed * UINT64_C(0x9e3779b97f4a7c15) >> 40);
}

static void begin_block(struct pace *pace, uint64_t now)
{
	const uint64_t step = SAMPLES_PER_DOUBLING * SAMPLE_PRICE;
	uint64_t debt = MIN(pace->paid_until - MIN(now, pace->paid_until), MAX_DOUBLINGS * step);

	pace->paid_until = now + debt + SAMPLE_PRICE;
	pace->doublings = (uint8_t)(debt / step);

	uint32_t size = 1u << pace->doublings, place = scramble(now) % size;
	pace->before = (uint16_t)(pace->after + place);
	pace->after = (uint16_t)(size - 1 - place);
}

uint16_t sampler_pick(struct submitter *self, uint64_t *now)
{
	struct pace *pace = &desk_of(self)->paces[lane_can_extend(&self->lane, lane_tail(&self->lane))];
	uint16_t weight = (uint16_t)(1u << pace->doublings);

	if (pace->before) {
		pace->before--;
		return 0;
	}
	begin_block(pace, *now = clock_now());
	return weight;
}

uint64_t sampler_note_start(struct sampler *sampler, uint64_t queued_at, uint16_t weight)
{
	uint64_t now = clock_now();

	histogram_add(&sampler->queue_wait, now - MIN(queued_at, now), weight);
	/* Again, since the histogram's cache misses are no part of the job. */
	return clock_now();
}

void sampler_note_finish(struct sampler *sampler, uint64_t started_at, uint16_t weight)
{
	histogram_add(&sampler->run_time, clock_now() - started_at, weight);
}

static struct sample redeem(struct sample *slip)
{
	struct sample sample = *slip;

	slip_return(slip);
	return sample;
}

static void run_sample(void *slip)
{
	struct worker *worker = current_worker;
	struct sampler *sampler = pool_of(worker_sched(worker))->sampler;
	struct sample sample = redeem(slip);

	worker_show(worker, sample.job, NULL);

	uint64_t started_at = sampler_note_start(sampler, sample.queued_at, sample.weight);
	sample.job.fn(sample.job.arg);
	sampler_note_finish(sampler, started_at, sample.weight);
}

struct quay_job sampler_wrap(struct sampler *sampler, struct submitter *self, struct quay_job job)
{
	char **next = &desk_of(self)->next_sample;
	uint64_t now;
	uint16_t weight = sampler_pick(self, &now);

	/* Without memory the job goes untimed. */
	if (!weight || slips_prepare(&sampler->slips, next))
		return job;

	struct sample *sample = slip_cut(&sampler->slips, next);
	*sample = (struct sample){ job, now, weight };
	return (struct quay_job){ run_sample, sample };
}

void sampler_take_back(struct submitter *self, struct quay_job job)
{
	if (job.fn == run_sample)
		desk_of(self)->next_sample = job.arg;
}

struct quay_job sampler_unwrap(struct quay_job job)
{
	return job.fn == run_sample ? redeem(job.arg).job : job;
}
