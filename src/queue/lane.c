#include "queue/lane.h"

void lane_init(struct lane *lane, const uint32_t *ordered_by)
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

static void push_spare(struct lane *lane, struct store *store, uint32_t id)
{
	store_link(store, id, lane->spare_id);
	lane->spare_id = id;
	lane->spare_count++;
}

void lane_recycle(struct lane *lane, struct store *store, uint32_t id)
{
	if (lane_filled(lane, store_header(store, id)) && lane->spare_count == 0)
		push_spare(lane, store, id);
	else
		store_give(store, id, atom_load(&store_header(store, id)->tail, relaxed));
}

int lane_reserve(struct lane *lane, struct store *store, size_t jobs)
{
	size_t room = -tail_offset(lane_tail(lane)) % BATCH_JOBS;

	if (!lane->is_active)
		store_keep_for_submitter(store);
	lane->is_active = true;
	while (room + (size_t)lane->spare_count * BATCH_JOBS < jobs) {
		uint32_t id = store_take(store, &lane->tail);

		if (!id) {
			while (lane->spare_count)
				store_give(store, pop_spare(lane, store), &lane->tail);
			return -ENOMEM;
		}
		push_spare(lane, store, id);
	}
	return 0;
}

static void open_next_batch(struct lane *lane, struct store *store)
{
	if (lane->open_id)
		batch_note_filled(store_header(store, lane->open_id), lane->open_generation);

	lane->open_id = pop_spare(lane, store);
	lane->open_generation = batch_open(store_header(store, lane->open_id), &lane->tail);
	lane->slots = store_slots(store, lane->open_id);
	lane->next_stretch = &lane->slots[LANE_STRETCH];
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
			lane->listed_at = offset;
			*listing = (struct listing){ listing_place(lane->open_id, offset),
				                     lane->open_generation };
		}
	} while (!atom_cas(&lane->tail, &tail, tail_after_appending(tail, fitting), acq_rel, acquire));
	return fitting;
}

/* Taking a batch is two misses, one after the other, so it is spread over three stretches. */
bool lane_look_ahead(struct lane *lane, struct store *store)
{
	uint32_t stretch = tail_offset(lane_tail(lane)) / LANE_STRETCH;
	uint32_t stretches_left = BATCH_JOBS / LANE_STRETCH - 1 - stretch;

	if (stretches_left) {
		lane->next_stretch = &lane->slots[(stretch + 1) * LANE_STRETCH];
		if (lane->spare_count == 0)
			store_prefetch_take(store, &lane->tail, stretches_left == 1);
		return false;
	}

	uint32_t id = lane->spare_count ? 0 : store_take_warm(store, &lane->tail);
	if (id)
		push_spare(lane, store, id);
	if (lane->spare_count)
		lane->next_stretch = store_slots(store, lane->spare_id);
	prefetch_for_write(store_header(store, lane->open_id));
	return true;
}
