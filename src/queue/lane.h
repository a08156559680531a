/*
 * One submitter's end of the queue: its tail word and the batch that it is filling.
 * Nothing is buffered. A job can be taken as soon as the tail word has moved past it.
 */
#pragma once

#include "queue/store.h"

/*
 * Every line that a submitter writes was last in a worker's cache, and its next CAS would wait for the miss.
 * So it asks for slots one stretch ahead, and between two stretches for what the next batch will need.
 */
#define LANE_STRETCH 64u

struct lane {
	_Atomic uint64_t tail;
	struct slot *slots;
	const struct slot *next_stretch;
	const uint32_t *ordered_by; /* the ring's tail, if jobs must keep their order across submitters */
	uint32_t ring_tail;         /* as our last listing left it */
	uint32_t listed_at;         /* the slot at which its last listing began */
	bool is_active;             /* it has asked for a batch */
	uint32_t open_id, open_generation;
	uint32_t spare_id, spare_count; /* taken from the store and not yet opened */
};

void lane_init(struct lane *lane, const uint32_t *ordered_by);

/* Makes sure that `jobs` can be appended. */
int lane_reserve(struct lane *lane, struct store *store, size_t jobs);

/* Publishes as many admitted jobs as fit one batch, and returns how many. If they start a listing, that
 * goes to `*listing` and the caller must list it. */
uint32_t lane_append(struct lane *lane, struct store *store, const struct quay_job *jobs, size_t count,
                     struct listing *listing);

/* Takes back an empty batch. One that the lane itself filled stays with it, and so in its cache. */
void lane_recycle(struct lane *lane, struct store *store, uint32_t id);

static inline bool lane_filled(const struct lane *lane, const struct batch *batch)
{
	return lane && atom_load(&batch->tail, relaxed) == &lane->tail;
}

/* Call it after an append that made no listing. True if the batch is in its last stretch. */
bool lane_look_ahead(struct lane *lane, struct store *store);

static inline void lane_note_listed(struct lane *lane, uint32_t ring_tail)
{
	lane->ring_tail = ring_tail;
}

static inline uint64_t lane_tail(const struct lane *lane)
{
	return atom_load(&lane->tail, relaxed);
}

/* It moves with each job that the lane publishes. */
static inline uint64_t lane_position(const struct lane *lane)
{
	return lane_tail(lane) / TAIL_ONE_JOB;
}

static inline bool tail_has_open_listing(uint64_t tail)
{
	return tail_is_listed(tail) && tail_offset(tail) != 0;
}

/* Whether so many jobs have joined the last listing that no worker can have emptied it for a while. */
static inline bool lane_is_piling_up(const struct lane *lane)
{
	return (tail_offset(lane_tail(lane)) - lane->listed_at) % BATCH_JOBS >= LANE_STRETCH / 2;
}

/* Whether order is exact, and another submitter has listed jobs since we did. */
static inline bool lane_is_followed(const struct lane *lane)
{
	return unlikely(lane->ordered_by) &&
	       __atomic_load_n(lane->ordered_by, __ATOMIC_SEQ_CST) != lane->ring_tail;
}

/* Whether the next job may join our last listing. */
static inline bool lane_can_extend(const struct lane *lane, uint64_t tail)
{
	return tail_has_open_listing(tail) && !lane_is_followed(lane);
}

static inline bool tail_is_between_stretches(uint64_t tail)
{
	return tail_offset(tail) % LANE_STRETCH == 0;
}

/* Spends `credit`, if any, and publishes one job, unless the tail word has changed. */
static inline bool lane_extend(struct lane *lane, uint64_t tail, struct quay_job job, uint32_t credit)
{
	uint32_t offset = tail_offset(tail);

	slot_fill(&lane->slots[offset], job);
	prefetch_for_write(&lane->next_stretch[offset % LANE_STRETCH]);
	return atom_cas(&lane->tail, &tail, tail_after_spending(tail_after_appending(tail, 1), credit),
	                release, relaxed);
}
