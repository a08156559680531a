/*
 * The run queue: a ring of listings, and the listings that workers have in hand.
 *
 * Any job may block for ever, so a worker never hides jobs. What is left of its listing stays on show in
 * its hold, where others can claim from it too, until it has ended.
 *
 * Two workers on one batch fight over its head, so a thief comes last while the holder is getting through its
 * jobs. Once the hold is stale, because they block or are slow, it comes first: they are older than the ring.
 * While jobs cost less than the fight would, a holder that has just searched is swift, and thieves stay away.
 */
#pragma once

#include "queue/lane.h"
#include "sync/bitmap.h"
#include "sync/ring.h"

/* How long a thread lets a fast submitter get ahead. One that never lets up fills most of a batch meanwhile.
 */
#define CHASE_PAUSE QUAY_US(2)

struct hold {
	CACHE_ALIGNED _Atomic struct listing taken;
	_Atomic struct listing made;  /* by the worker's own jobs, while the ring was empty */
	_Atomic uint64_t searched_at; /* when the worker last came for a listing */
};

/* One consumer's place in the queue. All zero is a consumer that shows nothing, as abort needs. */
struct taker {
	struct cursor cursor;
	struct hold *hold;
	struct lane *lane; /* the same thread's, if it has one */
	int id;
	uint64_t peeked; /* the head that run_queue_peek() saw */
	uint32_t random; /* picks the first victim */
	uint32_t found;  /* how many jobs its last look turned up */
	uint32_t claims; /* since it last came for a listing */
	uint32_t vain_pauses, pauses_to_skip;
	bool in_own_batch; /* its cursor is, or last was, in a batch that its own lane filled */
	bool ring_first;   /* for one search */
	bool left_jobs;    /* to a swift holder, in its last search */
};

struct run_queue {
	struct ring *ring;
	struct ring *front;            /* what a sweep has kept, which comes before `ring` */
	_Atomic uint32_t front_length; /* or more; cheaper to read */
	atomic_bool is_sweeping;       /* so the queue does not look empty, to a hand-off or to an abort */
	bool ordered;
	struct event *bell;
	struct table holds;
	_Atomic uint32_t ring_trimmed_to;
	struct bitmap holders; /* whose hold may show something */
	CACHE_ALIGNED _Atomic uint64_t tiny_until;
	struct lane sweeper;
	struct store store;
};

/* So many entries of tasks that have been taken back are never worth a sweep. */
#ifndef FEW_DEAD_ENTRIES
#define FEW_DEAD_ENTRIES 4096u
#endif

/* Past this, no more entries that can die are queued. Those that are live then may still die. */
static inline size_t max_dead_entries(size_t max_queued)
{
	return max_queued + 4 * (size_t)BITMAP_BITS;
}

/* How many dead ones a queue of `jobs` has between two sweeps, with a manager that keeps up. */
static inline size_t spare_entries(size_t jobs)
{
	return jobs + 3 * (size_t)FEW_DEAD_ENTRIES;
}

/* The most entries that there can be, dead or alive. */
static inline size_t max_entries(size_t max_queued)
{
	return 2 * (max_queued + BITMAP_BITS) + max_dead_entries(max_queued);
}

struct run_queue_sizes {
	size_t capacity, max_queued;
	int max_threads;
};

/* `queue` must be zeroed, and can be destroyed after a failure. */
int run_queue_init(struct run_queue *queue, struct run_queue_sizes sizes, struct event *bell);
void run_queue_destroy(struct run_queue *queue);

/* How many submitters the ring has room for, beside a full backlog. */
uint32_t run_queue_max_submitters(const struct run_queue *queue, size_t max_queued);
int run_queue_add_lane(struct run_queue *queue, struct lane *lane);
int run_queue_add_taker(struct run_queue *queue, struct taker *taker, int id);

/* Puts a listing on the ring, or in the hold of `maker` (which may be NULL). */
void run_queue_list(struct run_queue *queue, struct lane *lane, struct taker *maker, struct listing listing);

/* See LANE_STRETCH. */
void run_queue_look_ahead(struct run_queue *queue, struct lane *lane, bool lists_on_ring);

/* Claims a job from wherever the most urgent one is. */
bool run_queue_take(struct run_queue *queue, struct taker *taker, struct quay_job *job);

/* Claims a job that the taker's own jobs have added to the listing that it is in. */
bool run_queue_take_own(struct run_queue *queue, struct taker *taker, struct quay_job *job);

/* For a sweep: the oldest listing on the front ring, or 0; and the first and the next job of a listing. */
uint32_t run_queue_get_front(struct run_queue *queue);
bool run_queue_adopt(struct run_queue *queue, struct taker *taker, uint32_t place, struct quay_job *job);
bool run_queue_claim_next(struct run_queue *queue, struct taker *taker, struct quay_job *job);

/* Whether any job waits. It closes the empty listings that it meets. */
bool run_queue_has_jobs(struct run_queue *queue);

/* Whether every job that waits is about to be taken by a swift holder. */
bool run_queue_is_kept_up(struct run_queue *queue, uint64_t now);

static inline uint64_t run_queue_searched_at(const struct taker *taker)
{
	return atom_load(&taker->hold->searched_at, relaxed);
}

/* For a worker that will not be back soon. Any thread may call it. */
static inline void run_queue_make_stale(struct taker *taker)
{
	atom_store(&taker->hold->searched_at, 0, relaxed);
}

static inline uint32_t run_queue_length(const struct run_queue *queue)
{
	/* In the order in which a sweep moves a job. */
	uint32_t length = ring_length(queue->ring);

	length += atom_load(&queue->is_sweeping, seq_cst);
	return unlikely(atom_load(&queue->front_length, seq_cst)) ? length + ring_length(queue->front)
	                                                          : length;
}

/* Whether an ordered ring, which is large, has walked over enough memory to give some back. */
bool run_queue_wants_ring_trim(const struct run_queue *queue);

/* No job may have been unfinished at some moment since the ring's tail was `tail`, nor any taken since;
 * at most `bound` may arrive meanwhile. */
void run_queue_trim_ring(struct run_queue *queue, uint32_t tail, uint32_t bound);

void run_queue_end_batch(struct run_queue *queue, struct taker *taker);

/* Claims a job that the taker already knows of. */
static inline bool run_queue_claim(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	uint32_t claimed = cursor_claim(&taker->cursor, job);

	taker->claims++;
	if (unlikely(claimed == BATCH_JOBS))
		run_queue_end_batch(queue, taker);
	return claimed;
}

/* The same in two steps. The second fails if another has been quicker. */
static inline bool run_queue_peek(struct taker *taker, struct quay_job *job)
{
	return cursor_peek(&taker->cursor, &taker->peeked, job);
}

static inline bool run_queue_claim_peeked(struct run_queue *queue, struct taker *taker)
{
	uint64_t head = taker->peeked;

	if (!atom_cas(&taker->cursor.batch->head, &head, head + 1, seq_cst, relaxed))
		return false;
	taker->claims++;
	if (unlikely(cursor_slot(&taker->cursor, head) + 1 == BATCH_JOBS))
		run_queue_end_batch(queue, taker);
	return true;
}
