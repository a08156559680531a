/*
 * The run queue: a ring of listings, and the listings that workers have in hand.
 *
 * Any job may block for ever, so a worker never hides jobs. What is left of its listing stays on show in
 * its hold, where others can claim from it too, until it has ended.
 */
#pragma once

#include "queue/lane.h"
#include "queue/sprint.h"
#include "sync/bitmap.h"
#include "sync/ring.h"

struct hold {
	CACHE_ALIGNED _Atomic struct listing taken;
	_Atomic struct listing made; /* by the worker's own jobs, while the ring was empty */
};

/* One consumer's place in the queue. All zero is a consumer that shows nothing, as abort needs. */
struct taker {
	struct cursor cursor;
	struct hold *hold;
	struct lane *lane; /* the same thread's, if it has one */
	int id;
	struct sprint sprint;
	bool in_own_batch; /* its cursor is, or last was, in a batch that its own lane filled */
	bool may_sprint;   /* nobody else answers for the batch that its cursor is in */
	uint32_t found;    /* how many jobs its last look turned up */
};

/* The holders that are known to be getting through their jobs; see sched/seats.h. */
struct trusted_holders {
	struct bitmap seated; /* robbed only when the ring is empty */
	struct bitmap brisk;  /* never robbed, and need not close a listing before they run its last job */
};

struct run_queue {
	struct ring *ring;
	bool ordered;
	struct event *bell;
	const struct trusted_holders *trusted;
	struct table holds;
	_Atomic uint32_t ring_trimmed_to;
	struct bitmap holders; /* whose hold may show something */
	struct store store;
};

struct run_queue_sizes {
	size_t capacity, max_queued;
	int max_threads;
};

/* `queue` must be zeroed, and can be destroyed after a failure. */
int run_queue_init(struct run_queue *queue, struct run_queue_sizes sizes,
                   const struct trusted_holders *trusted, struct event *bell);
void run_queue_destroy(struct run_queue *queue);

/* How many submitters the ring has room for, beside a full backlog. */
uint32_t run_queue_max_submitters(const struct run_queue *queue, size_t max_queued);
int run_queue_add_lane(struct run_queue *queue, struct lane *lane);
int run_queue_add_taker(struct run_queue *queue, struct taker *taker, int id);

/* Puts a listing on the ring, or in the hold of `maker` (which may be NULL). True for the ring. */
bool run_queue_list(struct run_queue *queue, struct lane *lane, struct taker *maker, struct listing listing);

/* See LANE_STRETCH. */
void run_queue_look_ahead(struct run_queue *queue, struct lane *lane, bool lists_on_ring);

/* Claims a job from wherever the most urgent one is. */
bool run_queue_take(struct run_queue *queue, struct taker *taker, struct quay_job *job);

/* Whether the last job was claimed in a contest. */
static inline bool run_queue_met_rival(struct taker *taker)
{
	bool met = taker->cursor.met_rival;

	taker->cursor.met_rival = false;
	return met;
}

static inline bool run_queue_is_in_own_batch(const struct taker *taker)
{
	return taker->in_own_batch;
}

/* Claims a job that the taker's own jobs have added to the listing that it is in. */
bool run_queue_take_own(struct run_queue *queue, struct taker *taker, struct quay_job *job);

/* Whether a holder that may be robbed has jobs. It closes the empty listings that it meets. */
bool run_queue_has_held_jobs(struct run_queue *queue);

/* Whether a sprint keeps any jobs out of reach. */
bool run_queue_has_sprints(struct run_queue *queue);

static inline uint32_t run_queue_length(const struct run_queue *queue)
{
	return ring_length(queue->ring);
}

/* Whether an ordered ring, which is large, has walked over enough memory to give some back. */
bool run_queue_wants_ring_trim(const struct run_queue *queue);

/* No job may have been unfinished at some moment since the ring's tail was `tail`, nor any taken since;
 * at most `bound` may arrive meanwhile. */
void run_queue_trim_ring(struct run_queue *queue, uint32_t tail, uint32_t bound);

/* As sprint_begin(). Only the worker who shows a listing may lock it, as thieves give it up meanwhile. */
static inline uint32_t run_queue_begin_sprint(struct taker *taker, const struct slot **slots)
{
	return taker->may_sprint && !cursor_has_ended(&taker->cursor)
	               ? sprint_begin(&taker->sprint, &taker->cursor, slots)
	               : 0;
}

void run_queue_reached_limit(struct run_queue *queue, struct taker *taker);

/* Claims a job that the taker already knows of. */
static inline bool run_queue_claim(struct run_queue *queue, struct taker *taker, struct quay_job *job)
{
	uint32_t claimed = cursor_claim(&taker->cursor, job);

	if (unlikely(claimed && claimed == taker->cursor.limit))
		run_queue_reached_limit(queue, taker);
	return claimed;
}
