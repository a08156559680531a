/*
 * A batch: one page of jobs that one submitter fills and any worker empties.
 *
 * Workers claim jobs by a CAS on `head`, and that alone makes each run once. The head never goes back: the
 * claim of the last slot carries into the next generation, so whoever is late for a recycled batch fails
 * the CAS. Headers are never freed, which makes being late safe.
 *
 * A listing is a run of slots that some worker must see to. It starts at a marked slot, and ends at the
 * next mark or the end of the batch. Until then it grows with the submitter's tail word, and a worker that
 * finds it empty closes it by clearing `listed` there. A worker that is late for one listing stops at the
 * mark of the next. tests/models/listing.pml checks this.
 */
#pragma once

#include "os/compiler.h"
#include "queue/tail.h"

#include <quay/base.h>

/* Atomic because a late worker may read a slot that is being filled again, before it loses its CAS. */
struct slot {
	_Atomic(quay_fn) fn;
	_Atomic(void *) arg;
};

struct batch {
	_Atomic uint64_t head; /* generation * BATCH_JOBS + the next slot to claim */
	_Atomic uint64_t marks[BATCH_JOBS / 64];
	_Atomic(_Atomic uint64_t *) tail; /* the submitter's */
	_Atomic uint32_t number;          /* among the submitter's batches */
	_Atomic uint32_t opened;          /* the generation that the fields above describe */
	_Atomic uint32_t filled;          /* a generation known to be full, which spares a look at the tail */
	_Atomic uint32_t next;            /* the store's link */
};

/* Batches have ids from 1. All zero is no listing. */
struct listing {
	_Alignas(uint64_t) uint32_t place; /* id * BATCH_JOBS + the first slot; this goes on the ring */
	uint32_t generation;
};

/* A worker's way through one listing. All zero is a cursor that has ended. */
struct cursor {
	struct batch *batch;
	const struct slot *slots;
	uint64_t base;  /* the head at slot 0 of our generation */
	uint32_t limit; /* slots below it are known to be published */
	struct listing listing;
};

static inline uint32_t listing_place(uint32_t batch_id, uint32_t first_slot)
{
	return batch_id * BATCH_JOBS + first_slot;
}

static inline uint32_t listing_batch_id(struct listing listing)
{
	return listing.place / BATCH_JOBS;
}

static inline void slot_fill(struct slot *slot, struct quay_job job)
{
	atom_store(&slot->fn, job.fn, relaxed);
	atom_store(&slot->arg, job.arg, relaxed);
}

static inline struct quay_job slot_read(const struct slot *slot)
{
	return (struct quay_job){ atom_load(&slot->fn, relaxed), atom_load(&slot->arg, relaxed) };
}

/* The submitter's side. batch_open() returns the generation. */
void batch_init(struct batch *batch);
uint32_t batch_open(struct batch *batch, _Atomic uint64_t *tail);
void batch_mark(struct batch *batch, uint32_t first_slot);
void batch_note_filled(struct batch *batch, uint32_t generation);

/* The listing that a place from the ring stands for. */
struct listing batch_listing(const struct batch *batch, uint32_t place);

/* Points a cursor at a listing, then as cursor_look(). */
uint32_t cursor_open(struct cursor *cursor, struct batch *batch, const struct slot *slots,
                     struct listing listing);

/* Returns how many jobs the listing has left. With none, it is closed and the cursor ends. */
uint32_t cursor_look(struct cursor *cursor);

static inline bool cursor_has_ended(const struct cursor *cursor)
{
	return cursor->limit == 0;
}

static inline void cursor_end(struct cursor *cursor)
{
	cursor->limit = 0;
}

/* The slot that a head stands at: beyond all if it is of a later generation. */
static inline uint64_t cursor_slot(const struct cursor *cursor, uint64_t head)
{
	return head - cursor->base;
}

/* Reads the next job below the limit, which a CAS on the head from `*head` then claims. */
static inline bool cursor_peek(const struct cursor *cursor, uint64_t *head, struct quay_job *job)
{
	if (cursor_has_ended(cursor) ||
	    cursor_slot(cursor, *head = atom_load(&cursor->batch->head, relaxed)) >= cursor->limit)
		return false;
	*job = slot_read(&cursor->slots[cursor_slot(cursor, *head)]);
	return true;
}

/* Claims the next job below the limit, and returns its slot + 1, or 0. */
static inline uint32_t cursor_claim(struct cursor *cursor, struct quay_job *job)
{
	if (cursor_has_ended(cursor))
		return 0;

	for (unsigned losses = 0;; thin_out(&losses)) {
		uint64_t head = atom_load(&cursor->batch->head, relaxed);
		uint64_t slot = cursor_slot(cursor, head);

		if (slot >= cursor->limit)
			return 0;
		*job = slot_read(&cursor->slots[slot]);
		if (atom_cas(&cursor->batch->head, &head, head + 1, seq_cst, relaxed))
			return (uint32_t)slot + 1;
	}
}
