#include "queue/lane.h"

#include <sys/param.h>

void lane_init(struct lane *lane, const struct ring *ordered_by)
{
	atomic_init(&lane->tail, TAIL_ORIGIN);
	lane->ordered_by = ordered_by;
}

static uint32_t pop_spare(struct lane *lane, const struct store *store)
{
	uint32_t id = lane->spare_id;

	lane->spare_id = store_next(store, id);
	lane->spare_count--;
	return id;
}

int lane_reserve(struct lane *lane, struct store *store, size_t jobs)
{
	size_t room = -tail_offset(lane_tail(lane)) % BATCH_JOBS;

	while (room + (size_t)lane->spare_count * BATCH_JOBS < jobs) {
		uint32_t id = store_take(store);

		if (!id) {
			while (lane->spare_count)
				store_give(store, pop_spare(lane, store));
			return -ENOMEM;
		}
		store_link(store, id, lane->spare_id);
		lane->spare_id = id;
		lane->spare_count++;
	}
	return 0;
}

static void open_next_batch(struct lane *lane, struct store *store)
{
	if (lane->open_id)
		batch_note_filled(store_header(store, lane->open_id), lane->open_generation);
	else
		store_keep_for_submitter(store);

	lane->open_id = pop_spare(lane, store);
	lane->open_generation = batch_open(store_header(store, lane->open_id), &lane->tail);
	lane->slots = store_slots(store, lane->open_id);
	for (int slot = 0; slot < LANE_PREFETCH_SLOTS; slot += 64 / (int)sizeof(struct slot))
		prefetch_for_write(&lane->slots[slot]);
}

uint32_t lane_append(struct lane *lane, struct store *store, const struct quay_job *jobs, size_t count,
                     struct listing *listing)
{
	uint64_t tail = lane_tail(lane);
	uint32_t offset = tail_offset(tail);
	uint32_t fitting = (uint32_t)MIN(count, BATCH_JOBS - offset);

	if (offset == 0)
		open_next_batch(lane, store);
	for (uint32_t i = 0; i < fitting; i++)
		slot_fill(&lane->slots[offset + i], jobs[i]);

	*listing = (struct listing){ 0 };
	do {
		if (!lane_can_extend(lane, tail)) {
			batch_mark(store_header(store, lane->open_id), offset);
			*listing = (struct listing){ listing_place(lane->open_id, offset),
				                     lane->open_generation };
		}
	} while (!atom_cas(&lane->tail, &tail, tail_after_appending(tail, fitting), acq_rel, acquire));
	return fitting;
}
