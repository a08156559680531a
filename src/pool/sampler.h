/*
 * Timing a sample of the jobs, for record_latency.
 *
 * A submitter's jobs come in blocks. One job of each, picked at random, is timed and counts for the whole
 * block. A block's size is fixed before its jobs are seen, so the histograms are unbiased. Blocks hold one
 * job at low rates, and grow under a flood. Jobs that find the queue busy and those that find it idle are in
 * different blocks, so that the trickle after a flood is not lost in the flood's last one.
 */
#pragma once

#include "pool/desk.h"
#include "pool/histogram.h"
#include "pool/slips.h"

struct sampler {
	struct slips slips;
	CACHE_ALIGNED struct histogram queue_wait;
	CACHE_ALIGNED struct histogram run_time;
};

/* `*sampler` stays NULL without record_latency, and can be destroyed after a failure. */
int sampler_create(struct sampler **sampler, const struct quay_config *config, struct event *bell);
void sampler_destroy(struct sampler *sampler);

/* Counts an admitted job. Returns 0, or its weight if it is to be timed from `*now`. */
uint16_t sampler_pick(struct submitter *self, uint64_t *now);

/* Counts an admitted job, and returns it or a stand-in that times it. */
struct quay_job sampler_wrap(struct sampler *sampler, struct submitter *self, struct quay_job job);

/* Undoes the last sampler_wrap(), whose job found no taker. */
void sampler_take_back(struct submitter *self, struct quay_job job);

/* The user's job, for one that was queued and will not be run. */
struct quay_job sampler_unwrap(struct quay_job job);

/* Records a sample's wait and returns the time, which sampler_note_finish() needs. */
uint64_t sampler_note_start(struct sampler *sampler, uint64_t queued_at, uint16_t weight);
void sampler_note_finish(struct sampler *sampler, uint64_t started_at, uint16_t weight);

/* As submitter_extend(), for a job that is not to be timed. */
static inline bool sampler_extend(struct submitter *self, struct quay_job job)
{
	struct pace *pace = &desk_of(self)->paces[true];

	if (unlikely(!pace->before) || !submitter_extend(self, job))
		return false;
	pace->before--;
	return true;
}
