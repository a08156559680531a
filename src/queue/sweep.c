#include "queue/sweep.h"

static void put_in_front(struct run_queue *queue, uint32_t place)
{
	atom_add(&queue->front_length, 1, seq_cst);
	ring_put(queue->front, place);
}

/* What the sweep keeps from here on must come after all that is on the front ring now. */
static void end_listing(struct run_queue *queue)
{
	atom_and(&queue->sweeper.tail, ~TAIL_LISTED, acq_rel);
}

static void keep_unswept(struct run_queue *queue, uint32_t place)
{
	end_listing(queue);
	put_in_front(queue, place);
}

/* A batch has one head, so to claim from this listing would take the older jobs that a worker is holding. */
static bool is_behind_held_jobs(const struct run_queue *queue, uint32_t place)
{
	const struct batch *batch = store_header(&queue->store, place / BATCH_JOBS);

	return atom_load(&batch->head, relaxed) % BATCH_JOBS < place % BATCH_JOBS;
}

static void sweep_listing(struct run_queue *queue, uint32_t place, bool (*drop)(struct quay_job entry))
{
	struct taker taker = { 0 };
	struct quay_job entry;
	struct listing kept;

	if (is_behind_held_jobs(queue, place)) {
		keep_unswept(queue, place);
		return;
	}
	for (bool has = run_queue_adopt(queue, &taker, place, &entry); has;
	     has = run_queue_claim_next(queue, &taker, &entry)) {
		if (drop(entry))
			continue;
		lane_append(&queue->sweeper, &queue->store, &entry, 1, &kept);
		if (kept.place)
			put_in_front(queue, kept.place);
	}
}

static bool can_keep_a_listing(struct run_queue *queue)
{
	return lane_reserve(&queue->sweeper, &queue->store, BATCH_JOBS) == 0;
}

void run_queue_sweep(struct run_queue *queue, bool (*drop)(struct quay_job entry))
{
	uint32_t place;

	end_listing(queue);
	for (uint32_t left = ring_length(queue->front); left && (place = run_queue_get_front(queue));
	     left--) {
		if (can_keep_a_listing(queue))
			sweep_listing(queue, place, drop);
		else
			keep_unswept(queue, place);
	}
	for (uint32_t left = ring_length(queue->ring);
	     left && can_keep_a_listing(queue) && (place = ring_get(queue->ring)); left--)
		sweep_listing(queue, place, drop);
}
