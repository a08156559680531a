#include "queue/run_queue.h"

#include "os/clock.h"
#include "os/random.h"

/* Submitters, other than the workers, that every pool has room for. */
#define OUTSIDE_SUBMITTERS 16384u

/* Beside full batches, a submitter can have the end of one and the start of another on the ring. */
#define LISTINGS_PER_SUBMITTER 2u

/* 256 KiB of an ordered ring. */
#define RING_TRIM_ENTRIES 32768u

/* A batch that lasts so long has jobs of 4 us or more, beside which a fight over its head costs little. */
#define STALE_TIME QUAY_MS(1)

/* Jobs count as tiny for a while after any worker has claimed a run of them at this pace. */
#define TINY_JOB_TIME 100u
#define TINY_RUN 64u
#define TINY_MEMORY QUAY_US(200)

/* A pause that brings fewer jobs was in vain. */
#define JOBS_WORTH_A_PAUSE 16u
#define MAX_PAUSES_SKIPPED 1024u

static uint32_t full_batches(size_t max_queued)
{
	return (uint32_t)(max_entries(max_queued) / BATCH_JOBS);
}

int run_queue_init(struct run_queue *queue, struct run_queue_sizes sizes, struct event *bell)
{
	uint32_t submitters = OUTSIDE_SUBMITTERS + (uint32_t)sizes.max_threads;

	queue->ordered = sizes.max_threads == 1;
	queue->bell = bell;
	table_init(&queue->holds, sizeof(struct hold));

	/* In exact order each job may be a listing, and a trim needs room to discard. */
	queue->ring = ring_create(
	        queue->ordered ? (uint32_t)max_entries(sizes.max_queued) + 2 * RING_TRIM_ENTRIES
	                       : full_batches(sizes.max_queued) + LISTINGS_PER_SUBMITTER * submitters);
	queue->front = ring_create(2 * (full_batches(sizes.max_queued) + LISTINGS_PER_SUBMITTER));
	if (!queue->ring || !queue->front)
		return -ENOMEM;
	lane_init(&queue->sweeper, NULL);
	atomic_init(&queue->ring_trimmed_to, ring_tail(queue->ring));

	size_t jobs = MIN(sizes.capacity, sizes.max_queued) + (size_t)sizes.max_threads;
	int error = store_init(&queue->store, jobs, bell);
	/* A pool with all its room allocated up front must not allocate for dead entries, or for a sweep. */
	return error || sizes.max_queued > sizes.capacity
	               ? error
	               : store_reserve(&queue->store, spare_entries(jobs) + 4 * BATCH_JOBS);
}

void run_queue_destroy(struct run_queue *queue)
{
	store_destroy(&queue->store);
	table_destroy(&queue->holds);
	ring_destroy(queue->ring);
	ring_destroy(queue->front);
}

uint32_t run_queue_max_submitters(const struct run_queue *queue, size_t max_queued)
{
	uint32_t most = (ring_capacity(queue->ring) - full_batches(max_queued)) / LISTINGS_PER_SUBMITTER;

	/* Each may need a place among the waiters, and an ordered ring would allow millions. */
	return queue->ordered ? MIN(most, 2 * OUTSIDE_SUBMITTERS - 1) : most;
}

int run_queue_add_lane(struct run_queue *queue, struct lane *lane)
{
	lane_init(lane, queue->ordered ? ring_tail_address(queue->ring) : NULL);
	/* It has listed nothing, so it must look followed whatever the tail comes to. */
	lane_note_listed(lane, ring_tail(queue->ring) - 1);
	return store_reserve_for_submitter(&queue->store);
}

int run_queue_add_taker(struct run_queue *queue, struct taker *taker, int id)
{
	int error = table_grow(&queue->holds, (uint32_t)id + 1);

	if (!error)
		*taker = (struct taker){ .hold = table_at(&queue->holds, (uint32_t)id),
			                 .id = id,
			                 .random = (uint32_t)id };
	return error;
}

static void show(struct run_queue *queue, struct taker *taker, _Atomic struct listing *place,
                 struct listing listing)
{
	/* Pairs with open_shown() and forget_holder(). The caller's wake check comes after this. */
	atom_store(place, listing, seq_cst);
	bitmap_add(&queue->holders, taker->id);
}

/* A worker keeps what it makes, in its own cache, if that overtakes nothing. */
static bool may_keep(const struct run_queue *queue, const struct taker *maker)
{
	struct listing kept = atom_load(&maker->hold->made, relaxed);

	return !queue->ordered && !kept.place && run_queue_length(queue) == 0;
}

void run_queue_list(struct run_queue *queue, struct lane *lane, struct taker *maker, struct listing listing)
{
	if (maker && may_keep(queue, maker)) {
		show(queue, maker, &maker->hold->made, listing);
		return;
	}

	uint32_t tail = ring_put(queue->ring, listing.place);
	lane_note_listed(lane, tail);
	if (unlikely(queue->ordered &&
	             tail - atom_load(&queue->ring_trimmed_to, relaxed) == RING_TRIM_ENTRIES))
		event_signal(queue->bell);
}

void run_queue_look_ahead(struct run_queue *queue, struct lane *lane, bool lists_on_ring)
{
	if (lane_look_ahead(lane, &queue->store) && lists_on_ring)
		ring_prefetch_put(queue->ring, lane->ring_tail);
}

static bool open_listing(struct run_queue *queue, struct taker *taker, struct listing listing)
{
	uint32_t id = listing_batch_id(listing);

	taker->in_own_batch = lane_filled(taker->lane, store_header(&queue->store, id));
	taker->found = cursor_open(&taker->cursor, store_header(&queue->store, id),
	                           store_slots(&queue->store, id), listing);
	return taker->found;
}

void run_queue_end_batch(struct run_queue *queue, struct taker *taker)
{
	cursor_end(&taker->cursor);
	lane_recycle(taker->lane, &queue->store, listing_batch_id(taker->cursor.listing));
}

bool run_queue_claim_next(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	while (!run_queue_claim(queue, taker, job))
		if (cursor_has_ended(&taker->cursor) || !(taker->found = cursor_look(&taker->cursor)))
			return false;
	return true;
}

/* Takes a listing that nobody else will show, and shows it unless this job ends its batch. */
static bool adopt(struct run_queue *queue, struct taker *taker, struct listing listing, struct quay_job *job)
{
	if (!open_listing(queue, taker, listing) || !run_queue_claim_next(queue, taker, job))
		return false;
	if (taker->hold && !cursor_has_ended(&taker->cursor))
		show(queue, taker, &taker->hold->taken, listing);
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
	atom_cas(place, &listing, (struct listing){ 0 }, relaxed, relaxed);
	return false;
}

/* A listing may move from `made` to `taken` behind our back; its holder then runs the wake check. */
static bool open_hold(struct run_queue *queue, struct taker *thief, struct hold *hold)
{
	return hold != thief->hold &&
	       (open_shown(queue, thief, &hold->taken) || open_shown(queue, thief, &hold->made));
}

static struct hold *hold_of(const struct run_queue *queue, int id)
{
	return table_at(&queue->holds, (uint32_t)id);
}

/* Thieves start at random, so that they spread over their victims. */
static int first_victim(const struct run_queue *queue, struct taker *thief)
{
	return (int)random_below(&thief->random, table_count(&queue->holds));
}

static bool is_swift(const struct run_queue *queue, const struct hold *hold, uint64_t now)
{
	return now < atom_load(&queue->tiny_until, relaxed) &&
	       now < atom_load(&hold->searched_at, relaxed) + BATCH_JOBS * TINY_JOB_TIME;
}

static bool steal(struct run_queue *queue, struct taker *thief, uint64_t now, struct quay_job *job)
{
	int first = first_victim(queue, thief);

	bitmap_for_each_from (id, &queue->holders, first) {
		struct hold *hold = hold_of(queue, id);

		if (hold != thief->hold && is_swift(queue, hold, now)) {
			thief->left_jobs = true;
			continue;
		}
		while (open_hold(queue, thief, hold))
			if (run_queue_claim_next(queue, thief, job))
				return true;
	}
	return false;
}

/* Spares later thieves the look at a worker that is parked or blocked, and shows nothing. */
static void forget_holder(struct run_queue *queue, int id)
{
	bitmap_remove(&queue->holders, id);

	/* Pairs with show(): either it finds the bit gone, or we find its listing. */
	struct listing made = atom_load(&hold_of(queue, id)->made, seq_cst);
	struct listing taken = atom_load(&hold_of(queue, id)->taken, seq_cst);
	if (made.place || taken.place)
		bitmap_add(&queue->holders, id);
}

/* It stops at the first fresh hold, so that a search does not read every worker. Others start elsewhere. */
static bool steal_stale(struct run_queue *queue, struct taker *thief, uint64_t now, struct quay_job *job)
{
	int first = first_victim(queue, thief);

	bitmap_for_each_from (id, &queue->holders, first) {
		struct hold *hold = hold_of(queue, id);

		if (hold == thief->hold)
			continue;
		/* Where order is exact, a holder is a thread on its way out, and has the oldest jobs. */
		if (atom_load(&hold->searched_at, relaxed) + STALE_TIME > now && !queue->ordered)
			break;
		if (open_hold(queue, thief, hold) && run_queue_claim_next(queue, thief, job))
			return true;
		forget_holder(queue, id);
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

uint32_t run_queue_get_front(struct run_queue *queue)
{
	uint32_t place = unlikely(atom_load(&queue->front_length, seq_cst)) ? ring_get(queue->front) : 0;

	if (place)
		atom_sub(&queue->front_length, 1, seq_cst);
	return place;
}

bool run_queue_adopt(struct run_queue *queue, struct taker *taker, uint32_t place, struct quay_job *job)
{
	struct batch *batch = store_header(&queue->store, place / BATCH_JOBS);

	/* Two misses at once, rather than one after the other. */
	prefetch_for_write(batch);
	__builtin_prefetch(&store_slots(&queue->store, place / BATCH_JOBS)[place % BATCH_JOBS]);
	return adopt(queue, taker, batch_listing(batch, place), job);
}

static bool take_from_ring(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	for (uint32_t place; (place = run_queue_get_front(queue)) || (place = ring_get(queue->ring));)
		if (run_queue_adopt(queue, taker, place, job))
			return true;
	return false;
}

/*
 * A worker that follows a fast submitter closely keeps pulling away the lines that it is writing, and both
 * crawl. So one that has caught up pauses before it looks again. It soon stops trying unless jobs keep coming
 * that fast.
 */
static void back_off_from_submitter(struct taker *taker)
{
	struct cursor *cursor = &taker->cursor;

	if (cursor_has_ended(cursor) || taker->in_own_batch || taker->found < 2)
		return;
	if (taker->pauses_to_skip) {
		taker->pauses_to_skip--;
		return;
	}
	spin_for(CHASE_PAUSE);
	taker->found = cursor_look(cursor);

	bool has_paid = taker->found >= JOBS_WORTH_A_PAUSE || cursor->limit == BATCH_JOBS;
	taker->vain_pauses =
	        has_paid ? taker->vain_pauses / 4 : MIN(2 * taker->vain_pauses + 1, MAX_PAUSES_SKIPPED);
	taker->pauses_to_skip = has_paid ? 0 : taker->vain_pauses;
}

static uint64_t begin_search(struct run_queue *queue, struct taker *taker)
{
	uint64_t now = clock_now();

	if (taker->claims >= TINY_RUN && !taker->in_own_batch &&
	    now - run_queue_searched_at(taker) < (uint64_t)taker->claims * TINY_JOB_TIME &&
	    atom_load(&queue->tiny_until, relaxed) < now + TINY_MEMORY / 2)
		atom_store(&queue->tiny_until, now + TINY_MEMORY, relaxed);
	atom_store(&taker->hold->searched_at, now, relaxed);
	taker->claims = 0;
	taker->left_jobs = false;
	return now;
}

bool run_queue_take(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	back_off_from_submitter(taker);
	if (run_queue_claim_next(queue, taker, job))
		return true;
	if (!taker->hold)
		return steal(queue, taker, QUAY_FOREVER, job) || take_from_ring(queue, taker, job);

	uint64_t now = begin_search(queue, taker);
	if (unlikely(taker->ring_first)) {
		taker->ring_first = false;
		if (take_from_ring(queue, taker, job))
			return true;
	}
	return steal_stale(queue, taker, now, job) || take_made(queue, taker, job) ||
	       take_from_ring(queue, taker, job) || steal(queue, taker, now, job);
}

bool run_queue_take_own(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	return !cursor_has_ended(&taker->cursor) && taker->in_own_batch &&
	       run_queue_claim_next(queue, taker, job);
}

bool run_queue_has_jobs(struct run_queue *queue)
{
	if (run_queue_length(queue))
		return true;
	bitmap_for_each (id, &queue->holders)
		if (open_hold(queue, &(struct taker){ 0 }, hold_of(queue, id)))
			return true;
	return false;
}

bool run_queue_is_kept_up(struct run_queue *queue, uint64_t now)
{
	uint32_t swift = 0;

	bitmap_for_each (id, &queue->holders) {
		if (is_swift(queue, hold_of(queue, id), now))
			swift++;
		else if (open_hold(queue, &(struct taker){ 0 }, hold_of(queue, id)))
			return false;
	}
	return swift && run_queue_length(queue) <= 2 * swift;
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
