#include "queue/batch.h"

_Static_assert(sizeof(struct batch) == 64, "headers are permanent, so each is kept to one cache line");

static uint32_t head_generation(uint64_t head)
{
	return (uint32_t)(head / BATCH_JOBS);
}

void batch_init(struct batch *batch)
{
	atom_store(&batch->head, -(uint64_t)(STEPS_BEFORE_WRAP * BATCH_JOBS), relaxed);
}

/* The stores release, so that a late worker who sees any of them also sees that the head has moved on. */
uint32_t batch_open(struct batch *batch, _Atomic uint64_t *tail)
{
	uint32_t generation = head_generation(atom_load(&batch->head, relaxed));

	for (uint32_t i = 0; i < BATCH_JOBS / 64; i++)
		atom_store(&batch->marks[i], 0, release);
	atom_store(&batch->tail, tail, release);
	atom_store(&batch->number, tail_batch_number(atom_load(tail, relaxed)), release);
	atom_store(&batch->filled, generation - 1, release);
	atom_store(&batch->opened, generation, release);
	return generation;
}

void batch_mark(struct batch *batch, uint32_t first_slot)
{
	_Atomic uint64_t *marks = &batch->marks[first_slot / 64];

	atom_store(marks, atom_load(marks, relaxed) | UINT64_C(1) << first_slot % 64, release);
}

/* The batch may have been recycled already; then this names a generation that nobody asks about. */
void batch_note_filled(struct batch *batch, uint32_t generation)
{
	atom_store(&batch->filled, generation, release);
}

struct listing batch_listing(const struct batch *batch, uint32_t place)
{
	return (struct listing){ place, atom_load(&batch->opened, acquire) };
}

/* The slot at which the next listing starts, or BATCH_JOBS. */
static uint32_t next_mark(const struct cursor *cursor)
{
	for (uint32_t slot = cursor->listing.place % BATCH_JOBS + 1; slot < BATCH_JOBS;
	     slot = (slot | 63) + 1) {
		uint64_t marks = atom_load(&cursor->batch->marks[slot / 64], acquire) >> slot % 64;

		if (marks)
			return slot + (uint32_t)__builtin_ctzll(marks);
	}
	return BATCH_JOBS;
}

uint32_t cursor_open(struct cursor *cursor, struct batch *batch, const struct slot *slots,
                     struct listing listing)
{
	uint64_t head = atom_load(&batch->head, relaxed);

	*cursor = (struct cursor){
		.batch = batch, .slots = slots, .base = head - head % BATCH_JOBS, .listing = listing
	};
	return head_generation(head) == listing.generation ? cursor_look(cursor) : 0;
}

uint32_t cursor_look(struct cursor *cursor)
{
	struct batch *batch = cursor->batch;

	for (;;) {
		_Atomic uint64_t *tail_word = NULL;
		uint32_t published = BATCH_JOBS;
		uint64_t tail = 0;

		if (atom_load(&batch->filled, acquire) != cursor->listing.generation) {
			tail_word = atom_load(&batch->tail, acquire);
			tail = atom_load(tail_word, acquire);
			if (tail_batch_number(tail) == atom_load(&batch->number, acquire))
				published = tail_offset(tail);
		}
		/* Marks after the tail, so that none below it is missed; the head last, as it vouches for
		 * all. */
		uint32_t end = next_mark(cursor);
		uint64_t head = atom_load(&batch->head, acquire);
		uint64_t claimed = cursor_slot(cursor, head);

		cursor->limit = MIN(published, end);
		if (claimed < cursor->limit)
			return cursor->limit - (uint32_t)claimed;
		if (claimed >= end || !tail_is_listed(tail) ||
		    atom_cas(tail_word, &tail, tail_unlisted(tail), acq_rel, relaxed))
			break;
	}
	cursor_end(cursor);
	return 0;
}
