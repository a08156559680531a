#include "queue/run_queue.h"

#include <sys/param.h>

/* Submitters, other than the workers, that every pool has room for. */
#define OUTSIDE_SUBMITTERS 16384u

/* Beside full batches, a submitter can have the end of one and the start of another on the ring. */
#define LISTINGS_PER_SUBMITTER 2u

/* 256 KiB of an ordered ring. */
#define RING_TRIM_ENTRIES 32768u

static uint32_t full_batches(size_t max_queued)
{
	return (uint32_t)((max_queued + BITMAP_BITS) / BATCH_JOBS);
}

int run_queue_init(struct run_queue *queue, struct run_queue_sizes sizes,
                   const struct trusted_holders *trusted, struct event *bell)
{
	uint32_t submitters = OUTSIDE_SUBMITTERS + (uint32_t)sizes.max_threads;

	queue->ordered = sizes.max_threads == 1;
	queue->bell = bell;
	queue->trusted = trusted;
	table_init(&queue->holds, sizeof(struct hold));

	/* In exact order each job may be a listing, and a trim needs as much room again. */
	queue->ring = ring_create(queue->ordered ? 2 * ((uint32_t)sizes.max_queued + BITMAP_BITS)
	                                         : full_batches(sizes.max_queued) +
	                                                   LISTINGS_PER_SUBMITTER * submitters);
	if (!queue->ring)
		return -ENOMEM;
	atomic_init(&queue->ring_trimmed_to, ring_tail(queue->ring));
	return store_init(&queue->store, MIN(sizes.capacity, sizes.max_queued) + (size_t)sizes.max_threads,
	                  bell);
}

void run_queue_destroy(struct run_queue *queue)
{
	store_destroy(&queue->store);
	table_destroy(&queue->holds);
	ring_destroy(queue->ring);
}

uint32_t run_queue_max_submitters(const struct run_queue *queue, size_t max_queued)
{
	return (ring_capacity(queue->ring) - full_batches(max_queued)) / LISTINGS_PER_SUBMITTER;
}

int run_queue_add_lane(struct run_queue *queue, struct lane *lane)
{
	lane_init(lane, queue->ordered ? ring_tail_address(queue->ring) : NULL);
	return store_reserve_for_submitter(&queue->store);
}

int run_queue_add_taker(struct run_queue *queue, struct taker *taker, int id)
{
	int error = table_grow(&queue->holds, (uint32_t)id + 1);

	if (!error)
		*taker = (struct taker){ .hold = table_at(&queue->holds, (uint32_t)id), .id = id };
	return error;
}

static void show(struct run_queue *queue, struct taker *taker, _Atomic struct listing *place,
                 struct listing listing)
{
	/* Pairs with the loads in rob(): the caller's wake check comes after this. */
	atom_store(place, listing, seq_cst);
	bitmap_add(&queue->holders, taker->id);
}

/* A worker keeps what it makes, in its own cache, if that overtakes nothing. */
static bool may_keep(const struct run_queue *queue, const struct taker *maker)
{
	struct listing kept = atom_load(&maker->hold->made, relaxed);

	return !queue->ordered && !kept.place && run_queue_length(queue) == 0;
}

bool run_queue_list(struct run_queue *queue, struct lane *lane, struct taker *maker, struct listing listing)
{
	if (maker && may_keep(queue, maker)) {
		show(queue, maker, &maker->hold->made, listing);
		return false;
	}

	uint32_t tail = ring_put(queue->ring, listing.place);
	lane_note_listed(lane, tail);
	if (unlikely(queue->ordered &&
	             tail - atom_load(&queue->ring_trimmed_to, relaxed) == RING_TRIM_ENTRIES))
		event_signal(queue->bell);
	return true;
}

void run_queue_look_ahead(struct run_queue *queue, struct lane *lane, bool lists_on_ring)
{
	if (lane_look_ahead(lane, &queue->store) && lists_on_ring)
		ring_prefetch_put(queue->ring, lane->ring_tail);
}

static bool open_listing(struct run_queue *queue, struct taker *taker, struct listing listing)
{
	uint32_t id = listing_batch_id(listing);

	taker->may_sprint = false;
	taker->in_own_batch = lane_filled(taker->lane, store_header(&queue->store, id));
	taker->found = cursor_open(&taker->cursor, store_header(&queue->store, id),
	                           store_slots(&queue->store, id), listing);
	return taker->found;
}

void run_queue_reached_limit(struct run_queue *queue, struct taker *taker)
{
	struct cursor *cursor = &taker->cursor;

	if (cursor->limit == BATCH_JOBS) {
		cursor_end(cursor);
		lane_recycle(taker->lane, &queue->store, listing_batch_id(cursor->listing));
	} else if (!taker->hold || !bitmap_has(&queue->trusted->brisk, taker->id)) {
		/* The job may block, and a submitter wakes nobody for a listing that is still open. */
		cursor_look(cursor);
	}
}

static bool claim_from_cursor(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	while (!run_queue_claim(queue, taker, job))
		if (cursor_has_ended(&taker->cursor) || !(taker->found = cursor_look(&taker->cursor)))
			return false;
	return true;
}

/* Takes a listing that nobody else will show, and shows it unless this job is its last. */
static bool adopt(struct run_queue *queue, struct taker *taker, struct listing listing, struct quay_job *job)
{
	if (!open_listing(queue, taker, listing) || !claim_from_cursor(queue, taker, job))
		return false;
	if (taker->hold && !cursor_has_ended(&taker->cursor)) {
		show(queue, taker, &taker->hold->taken, listing);
		/* In exact order a batch can have several live listings, and a lock would end the others. */
		taker->may_sprint = !queue->ordered;
	}
	return true;
}

/* Points the thief's cursor at a listing on show, or forgets it for everybody if it has ended. */
static bool open_shown(struct run_queue *queue, struct taker *thief, _Atomic struct listing *place)
{
	struct listing listing = atom_load(place, seq_cst);

	if (!listing.place)
		return false;
	if (open_listing(queue, thief, listing))
		return true;
	if (!thief->cursor.met_sprint)
		atom_cas(place, &listing, (struct listing){ 0 }, relaxed, relaxed);
	return false;
}

/* A listing may move from `made` to `taken` behind our back; its holder then runs the wake check. */
static bool rob(struct run_queue *queue, struct taker *thief, const struct bitmap *spared)
{
	bitmap_for_each (id, &queue->holders, spared) {
		struct hold *hold = table_at(&queue->holds, (uint32_t)id);

		if (hold != thief->hold &&
		    (open_shown(queue, thief, &hold->taken) || open_shown(queue, thief, &hold->made)))
			return true;
	}
	return false;
}

static bool steal(struct run_queue *queue, struct taker *thief, const struct bitmap *spared,
                  struct quay_job *job)
{
	while (rob(queue, thief, spared)) {
		thief->cursor.met_rival = true;
		if (claim_from_cursor(queue, thief, job))
			return true;
	}
	return false;
}

static bool take_made(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	struct listing listing = atom_load(&taker->hold->made, relaxed);
	if (!listing.place)
		return false;

	bool took = adopt(queue, taker, listing, job);
	atom_store(&taker->hold->made, (struct listing){ 0 }, release);
	return took;
}

static bool take_from_ring(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	for (struct listing listing = { 0 }; (listing.place = ring_get(queue->ring));) {
		struct batch *batch = store_header(&queue->store, listing_batch_id(listing));

		/* Two misses at once, rather than one after the other. */
		prefetch_for_write(batch);
		__builtin_prefetch(
		        &store_slots(&queue->store, listing_batch_id(listing))[listing.place % BATCH_JOBS]);
		if (adopt(queue, taker, batch_listing(batch, listing.place), job))
			return true;
	}
	return false;
}

bool run_queue_take(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	if (claim_from_cursor(queue, taker, job))
		return true;
	if (!taker->hold)
		return steal(queue, taker, NULL, job) || take_from_ring(queue, taker, job);

	/* A holder without a seat may be blocked, and what it holds is older than the ring. */
	if (steal(queue, taker, &queue->trusted->seated, job) || take_made(queue, taker, job) ||
	    take_from_ring(queue, taker, job) || steal(queue, taker, &queue->trusted->brisk, job))
		return true;
	bitmap_remove(&queue->holders, taker->id);
	return false;
}

bool run_queue_take_own(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	return !cursor_has_ended(&taker->cursor) && taker->in_own_batch &&
	       claim_from_cursor(queue, taker, job);
}

bool run_queue_has_held_jobs(struct run_queue *queue)
{
	return rob(queue, &(struct taker){ 0 }, &queue->trusted->brisk);
}

bool run_queue_has_sprints(struct run_queue *queue)
{
	bitmap_for_each (id, &queue->holders, NULL) {
		struct hold *hold = table_at(&queue->holds, (uint32_t)id);
		struct taker probe = { 0 };

		if (!open_shown(queue, &probe, &hold->taken) && probe.cursor.met_sprint)
			return true;
	}
	return false;
}

bool run_queue_wants_ring_trim(const struct run_queue *queue)
{
	return queue->ordered &&
	       ring_tail(queue->ring) - atom_load(&queue->ring_trimmed_to, relaxed) >= RING_TRIM_ENTRIES;
}

void run_queue_trim_ring(struct run_queue *queue, uint32_t tail, uint32_t bound)
{
	ring_discard(queue->ring, tail, ring_capacity(queue->ring) - bound);
	atom_store(&queue->ring_trimmed_to, tail, relaxed);
}
