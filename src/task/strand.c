#include "task/strand.h"

#include "os/memory.h"

#include <stdlib.h>

/* A strand's word has its entries and these. While it has slots, at least one of those four is set. */
#define ENTERED UINT64_C(4)
#define PRUNING UINT64_C(8) /* a cancel is unlinking empty slots from the stack, which must stay put */
#define DESTROYED UINT64_C(16)
#define IN_USE (STRAND_QUEUED | STRAND_URGENT | ENTERED | PRUNING)

/* Above those: the index of the newest slot, and a count of pushes. */
#define TOP_SHIFT 5
#define TOP_MASK (((UINT64_C(1) << 29) - 1) << TOP_SHIFT)
#define PUSHES_SHIFT 34
#define PUSHES_MASK ((1u << 30) - 1)

/* A prune reads the whole stack, so it waits for this many empty slots, and for as many as there are tasks.
 */
#ifndef DROPS_PER_PRUNE
#define DROPS_PER_PRUNE 64u
#endif

/* A submitter that has pushed more by the end of each line, so often in a row, is worth a pause. */
#define GATHERS_BEFORE_PAUSE 3

#define LINKS_AHEAD 2

struct quay_strand {
	/* The submitters' line. */
	CACHE_ALIGNED _Atomic uint64_t word;
	struct quay_pool *pool;
	uint64_t pool_serial;
	unsigned fork_generation;
	_Atomic int timers;
	_Atomic uint32_t dropped, dropped_at_prune;
	struct urgent_item item;

	/* The line of whoever has entered. */
	_Alignas(CACHE_PAIR / 2) uint32_t oldest;
	_Atomic uint32_t served;
	uint32_t gathers; /* in a row */
	struct slots *slots;
};

static uint32_t top_of(uint64_t word)
{
	return (uint32_t)((word & TOP_MASK) >> TOP_SHIFT);
}

static uint32_t tasks_in(const struct quay_strand *strand)
{
	uint32_t gone = atom_load(&strand->served, acquire) + atom_load(&strand->dropped, acquire);

	return ((uint32_t)(atom_load(&strand->word, acquire) >> PUSHES_SHIFT) - gone) & PUSHES_MASK;
}

static struct task_slot *slot_of(const struct quay_strand *strand, uint32_t index)
{
	return slot_at(pool_slots(strand->pool), index);
}

static void free_if_unused(struct quay_strand *strand, uint64_t word)
{
	if ((word & (DESTROYED | IN_USE)) == DESTROYED) {
		await_unpinned(PIN_STRAND, strand);
		free(strand);
	}
}

int quay_strand_create(struct quay_pool *pool, struct quay_strand **strand)
{
	if (!strand)
		return -EINVAL;
	*strand = NULL;

	int error = pool_check(pool);
	if (error || !(*strand = memory_alloc_aligned(sizeof(**strand))))
		return error ? error : -ENOMEM;
	(*strand)->pool = pool;
	(*strand)->slots = pool_slots(pool);
	(*strand)->pool_serial = pool->sched.submitters.serial;
	(*strand)->fork_generation = pool->fork_generation;
	(*strand)->item.kind = URGENT_STRAND;
	return 0;
}

int quay_strand_destroy(struct quay_strand *strand)
{
	KEEP_ERRNO;

	if (!strand)
		return 0;
	if (strand->fork_generation != fork_generation())
		return -ECHILD;
	/* A task can be dropped from its slot a moment before its push is counted. */
	for (unsigned steps = 0; tasks_in(strand) > PUSHES_MASK / 2;)
		back_off(&steps);
	if (atom_load(&strand->timers, acquire) || tasks_in(strand))
		return -EBUSY;
	free_if_unused(strand, atom_or(&strand->word, DESTROYED, acq_rel) | DESTROYED);
	return 0;
}

bool strand_belongs_to(const struct quay_strand *strand, const struct quay_pool *pool)
{
	/* A push follows, and the line need only come once. */
	prefetch_for_write(strand);
	return strand->pool_serial == pool->sched.submitters.serial;
}

struct quay_strand *strand_of_item(struct urgent_item *item)
{
	return container_of(item, struct quay_strand, item);
}

void strand_count_timer(struct quay_strand *strand, int change)
{
	atom_add(&strand->timers, change, release);
}

bool strand_push(struct quay_strand *strand, struct slot_cursor *cursor, struct sighting filled)
{
	struct sched *sched = &strand->pool->sched;
	bool is_timer = filled.word & SLOT_TIMER;
	uint64_t word = atom_load(&strand->word, relaxed), entry;

	cursor->base = cursor->top = ++cursor->next;
	atom_store(&filled.slot->word, filled.word, release);
	prefetch_for_write((char *)filled.slot + SLOT_PREFETCH_BYTES);
	do {
		atom_store(&filled.slot->next_on_strand, top_of(word), relaxed);
		entry = word & (ENTERED | STRAND_URGENT) ? 0
		        : is_timer                       ? STRAND_URGENT
		                                         : ~word & STRAND_QUEUED;
	} while (!atom_cas(&strand->word, &word,
	                   ((word & ~TOP_MASK) | (uint64_t)filled.index << TOP_SHIFT | entry) +
	                           (UINT64_C(1) << PUSHES_SHIFT),
	                   acq_rel, relaxed));
	if (entry == STRAND_URGENT)
		sched_push_urgent(sched, &strand->item, HASTE_NOW);
	return entry == STRAND_QUEUED;
}

void strand_promote(struct quay_strand *strand)
{
	struct sched *sched = &strand->pool->sched;
	uint64_t word = atom_load(&strand->word, relaxed);

	while ((word & (STRAND_QUEUED | STRAND_URGENT | ENTERED)) == STRAND_QUEUED) {
		if (atom_cas(&strand->word, &word, word | STRAND_URGENT, acq_rel, relaxed)) {
			sched_push_urgent(sched, &strand->item, HASTE_NONE);
			return;
		}
	}
}

/* The newest slot stays, as a push may be linking to it. */
static void prune(struct quay_strand *strand)
{
	uint64_t word = atom_or(&strand->word, PRUNING, acq_rel), entry;
	if (word & PRUNING)
		return;

	atom_store(&strand->dropped_at_prune, atom_load(&strand->dropped, relaxed), relaxed);
	for (uint32_t kept = top_of(word), index;
	     kept && (index = atom_load(&slot_of(strand, kept)->next_on_strand, relaxed));) {
		uint32_t older = atom_load(&slot_of(strand, index)->next_on_strand, relaxed);

		if (slot_free_if_empty(slot_of(strand, index)))
			atom_store(&slot_of(strand, kept)->next_on_strand, older, relaxed);
		else
			kept = index;
	}

	/* Whoever came for the stack meanwhile has left it to us. */
	word = atom_load(&strand->word, relaxed);
	do
		entry = top_of(word) && (word & IN_USE) == PRUNING ? STRAND_URGENT : 0;
	while (!atom_cas(&strand->word, &word, (word & ~PRUNING) | entry, acq_rel, relaxed));
	if (entry)
		sched_push_urgent(&strand->pool->sched, &strand->item, HASTE_NONE);
}

void strand_note_dropped(struct quay_strand *strand)
{
	uint32_t drops = atom_load(&strand->dropped, relaxed) - atom_load(&strand->dropped_at_prune, relaxed);

	if (drops >= DROPS_PER_PRUNE && drops >= tasks_in(strand))
		prune(strand);
	atom_add(&strand->dropped, 1, release);
}

/* A strand with none of IN_USE has no tasks, and may be about to be freed. */
bool strand_enter(struct quay_strand *strand, enum strand_entry entry)
{
	uint64_t word = atom_load(&strand->word, relaxed);

	while (word & IN_USE)
		if (atom_cas(&strand->word, &word, (word & ~(uint64_t)entry) | ENTERED, acq_rel, relaxed))
			return !(word & ENTERED);
	return false;
}

static bool can_gather(uint64_t word)
{
	return top_of(word) && !(word & PRUNING);
}

/* Turns the stack into the line, which must be empty. */
static bool gather(struct quay_strand *strand)
{
	uint64_t word = atom_load(&strand->word, relaxed);

	do {
		strand->gathers = can_gather(word) ? strand->gathers + 1 : 0;
		if (!strand->gathers)
			return false;
	} while (!atom_cas(&strand->word, &word, word & ~TOP_MASK, acq_rel, relaxed));

	for (uint32_t index = top_of(word), older; index; index = older) {
		struct task_slot *slot = slot_at(strand->slots, index);

		older = atom_load(&slot->next_on_strand, relaxed);
		task_prefetch(atom_load(&slot->task, relaxed));
		/* Slots are often evenly spaced, and then the walk need not wait for each link. */
		if (older && index - older < PAGE_SLOTS)
			prefetch_for_write(
			        (void *)((uintptr_t)slot - (index - older) * sizeof(*slot) * LINKS_AHEAD));
		atom_store(&slot->next_on_strand, strand->oldest, relaxed);
		strand->oldest = index;
	}
	return true;
}

bool strand_peek(struct quay_strand *strand, struct sighting *seen)
{
	while (strand->oldest || gather(strand)) {
		*seen = slot_sight(strand->slots, strand->oldest);
		if (seen->word & SLOT_FULL)
			return true;
		strand->oldest = atom_load(&seen->slot->next_on_strand, relaxed);
		slot_free_if_empty(seen->slot);
	}
	return false;
}

struct quay_task *strand_take(struct quay_strand *strand, struct sighting seen)
{
	uint32_t next = atom_load(&seen.slot->next_on_strand, relaxed);
	struct quay_task *task = slot_take(seen.slot, seen.word, 0);

	if (!task)
		return NULL;
	if ((strand->oldest = next))
		task_prefetch(atom_load(&slot_at(strand->slots, next)->task, relaxed));
	return task;
}

void strand_let_submitter_get_ahead(struct quay_strand *strand)
{
	if (!strand->oldest && strand->gathers >= GATHERS_BEFORE_PAUSE)
		spin_for(CHASE_PAUSE);
}

void strand_note_served(struct quay_strand *strand)
{
	atom_store(&strand->served, atom_load(&strand->served, relaxed) + 1, release);
}

bool strand_leave(struct quay_strand *strand, bool can_queue)
{
	struct sched *sched = &strand->pool->sched;
	struct quay_task *task = NULL;
	struct quay_group *group = NULL;
	uint64_t word, entry;

	do {
		struct sighting next;

		entry = 0;
		if (strand_peek(strand, &next)) {
			task = atom_load(&next.slot->task, relaxed);
			group = atom_load(&next.slot->group, relaxed);
			/* An entry in the run queue needs the room of a task. */
			entry = can_queue && !(next.word & (SLOT_TIMER | SLOT_DROPPED)) ? STRAND_QUEUED
			                                                                : STRAND_URGENT;
		}
		word = atom_load(&strand->word, relaxed);
		if (word & (entry | STRAND_URGENT))
			entry = 0;
	} while ((!strand->oldest && can_gather(word)) ||
	         !atom_cas(&strand->word, &word, (word & ~ENTERED) | entry, seq_cst, relaxed));

	/* Whoever waits for the oldest task can have it now. Only the addresses are used. */
	if (can_queue && task)
		event_signal(wait_event(task));
	if (can_queue && group)
		event_signal(wait_event(group));
	if (entry == STRAND_URGENT)
		sched_push_urgent(sched, &strand->item, HASTE_NONE);
	else if (!entry)
		free_if_unused(strand, word & ~ENTERED);
	return entry == STRAND_QUEUED;
}

bool strand_drop_entry(struct quay_strand *strand)
{
	if (tasks_in(strand))
		return false;
	if (strand_enter(strand, STRAND_QUEUED))
		strand_leave(strand, false);
	return true;
}
