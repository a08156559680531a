/*
 * Slots: where queued tasks wait. The slot is the claim.
 *
 * The run queue, or a strand, holds an entry that points to a slot, and the slot holds the task. A worker, a
 * waiter, a cancel or a deadline takes the task with one CAS, and nobody touches the task before that. Slots
 * stay mapped as long as the pool, and each use has a version, so a stale pointer is safe.
 *
 *	FREE --submit--> FULL --taken early--> EMPTY --entry reached or swept--> FREE
 *	                  |  ^------ filled again ---+                            ^
 *	                  +--------------------- entry reached -------------------+
 *
 * A slot repeats its task's group and deadline, and each page sums those up, so both can be searched for.
 */
#pragma once

#include "pool/desk.h"
#include "task/record.h"

/* A slot's word. 0 is free. */
#define SLOT_FULL 1u
#define SLOT_EMPTY 2u
#define SLOT_ON_STRAND 4u
#define SLOT_TIMER 8u
#define SLOT_KEEPS_TURN 16u /* its `done` belongs to its turn on the strand, so it cannot leave early */
#define SLOT_CANCELLED 32u  /* such a task has been dropped all the same, and has given up its room */
#define SLOT_SHED 64u
#define SLOT_DROPPED (SLOT_CANCELLED | SLOT_SHED)
#define SLOT_VERSION_STEP 128u

struct task_slot {
	_Atomic uint32_t word;
	atomic_bool has_deadline;
	_Atomic uint16_t group_epoch; /* the low bits of the one that its task joined in */
	_Atomic(struct quay_task *) task;
	_Atomic(struct quay_group *) group;
	_Atomic uint32_t next_on_strand;
	_Atomic uint32_t next_in_group; /* a hint, kept where order is exact */
};

/* A slot's index is its page's id times PAGE_STRIDE, plus 1 or more. */
#define PAGE_SLOTS 170u
#define PAGE_STRIDE 256u

struct slot_page {
	struct task_slot slots[PAGE_SLOTS];
	/* Apart, so that tasks without them do not pay for their cache lines. */
	_Atomic(struct quay_strand *) strands[PAGE_SLOTS];
	_Atomic uint64_t deadlines[PAGE_SLOTS];
};

/* How far ahead a submitter asks for slots, which a worker's cache last held. */
#define SLOT_PREFETCH_BYTES 512

#define FILTER_WORDS 14

struct page_header {
	CACHE_ALIGNED atomic_bool is_taken; /* by a submitter, or a trim */
	atomic_bool is_resident;
	_Atomic uint64_t first_deadline;       /* or earlier */
	_Atomic uint64_t groups[FILTER_WORDS]; /* a Bloom filter */
};

struct slots {
	struct table pages, headers;
	struct event *bell;
	uint32_t kept_pages;             /* a trim leaves so many */
	_Atomic uint32_t reserved_pages; /* so many can be in use without an allocation */
	_Atomic uint64_t resident_end;   /* no page from here on is resident */
	_Atomic uint64_t next_deadline;
	atomic_bool wants_trim;
	CACHE_ALIGNED _Atomic uint64_t clock; /* picks the next page to fill */
	_Atomic uint32_t last_version;        /* where order is exact, versions give it */
};

/* A slot, as somebody has seen it. */
struct sighting {
	struct task_slot *slot;
	uint32_t index, word;
};

/* `slots` must be zeroed, and can be destroyed after a failure. */
int slots_init(struct slots *slots, size_t tasks, struct event *bell);
void slots_destroy(struct slots *slots);
int slots_reserve_for_submitters(struct slots *slots, uint32_t count);

/* Gives the pages that no task needs back to the system. One caller at a time. */
void slots_trim(struct slots *slots);

static inline struct slot_page *slots_page(const struct slots *slots, uint32_t index)
{
	return table_at(&slots->pages, index / PAGE_STRIDE);
}

static inline struct task_slot *slot_at(const struct slots *slots, uint32_t index)
{
	return &slots_page(slots, index)->slots[index % PAGE_STRIDE];
}

static inline struct sighting slot_sight(const struct slots *slots, uint32_t index)
{
	struct task_slot *slot = slot_at(slots, index);

	return (struct sighting){ slot, index, atom_load(&slot->word, acquire) };
}

static inline bool slot_is_newer(uint32_t word, uint32_t other)
{
	return (int32_t)((word | (SLOT_VERSION_STEP - 1)) - (other | (SLOT_VERSION_STEP - 1))) > 0;
}

static inline uint64_t slot_place(uint32_t index, uint32_t word)
{
	return (uint64_t)(word / SLOT_VERSION_STEP) << 34 | (uint64_t)index << 2 | PLACE_SLOT;
}

/* False unless `place` names a slot that still holds that task. */
static inline bool slot_find(const struct slots *slots, uint64_t place, struct sighting *seen)
{
	if ((place & PLACE_KIND) != PLACE_SLOT)
		return false;
	*seen = slot_sight(slots, (uint32_t)(place >> 2));
	return (seen->word & SLOT_FULL) && slot_place(seen->index, seen->word) == place;
}

/* It is that of the sighting only if the word has not changed afterwards. */
static inline struct quay_strand *slot_strand(const struct slots *slots, uint32_t index)
{
	return atom_load(&slots_page(slots, index)->strands[index % PAGE_STRIDE], acquire);
}

/* Takes the task that was seen, and leaves the slot `SLOT_EMPTY`, or free (0). NULL if it has gone. */
static inline struct quay_task *slot_take(struct task_slot *slot, uint32_t word, uint32_t left)
{
	struct quay_task *task = atom_load(&slot->task, relaxed);

	return atom_cas(&slot->word, &word, left, acq_rel, relaxed) ? task : NULL;
}

/* For whoever has the slot's entry: frees the slot, and returns its task if it had one. */
static inline struct quay_task *slot_consume(struct task_slot *slot)
{
	for (;;) {
		uint32_t word = atom_load(&slot->word, acquire);
		struct quay_task *task = slot_take(slot, word, 0);

		if (task)
			return word & SLOT_FULL ? task : NULL;
	}
}

/* The same, but only if it has none. */
static inline bool slot_free_if_empty(struct task_slot *slot)
{
	return atom_load(&slot->word, relaxed) == SLOT_EMPTY && slot_take(slot, SLOT_EMPTY, 0);
}

/* ---- Filling ---- */

int slots_open_page(struct slots *slots, struct slot_cursor *cursor);

/* Moves `cursor->next` to a free slot. */
static inline int slots_prepare(struct slots *slots, struct slot_cursor *cursor)
{
	while (unlikely(!cursor->next || cursor->next == PAGE_SLOTS ||
	                atom_load(&cursor->page->slots[cursor->next].word, acquire))) {
		if (cursor->next && cursor->next < PAGE_SLOTS)
			cursor->next++;
		else if (slots_open_page(slots, cursor))
			return -ENOMEM;
		cursor->base = cursor->top = cursor->next;
	}
	return 0;
}

static inline uint64_t group_hash(const struct quay_group *group)
{
	return (uintptr_t)group * UINT64_C(0x9e3779b97f4a7c15);
}

static inline unsigned filter_index(uint64_t hash)
{
	return (unsigned)((hash >> 32 & 0x3fff) * FILTER_WORDS >> 14);
}

static inline uint64_t filter_bits(uint64_t hash)
{
	return UINT64_C(1) << (hash >> 58) | UINT64_C(1) << (hash >> 52 & 63) |
	       UINT64_C(1) << (hash >> 46 & 63);
}

/* Writes all but the word into a slot of the cursor's page. */
static inline struct task_slot *slot_describe(struct slot_cursor *cursor, uint32_t offset,
                                              struct quay_task *task)
{
	struct task_slot *slot = &cursor->page->slots[offset];

	atom_store(&slot->task, task, relaxed);
	atom_store(&slot->group, task->group, relaxed);
	atom_store(&slot->has_deadline, task->deadline != 0, relaxed);
	if (task->deadline)
		atom_store(&cursor->page->deadlines[offset], task->deadline, relaxed);
	if (task->strand)
		atom_store(&cursor->page->strands[offset], task->strand, release);
	if (task->group) {
		uint64_t hash = group_hash(task->group);
		_Atomic uint64_t *filter = &cursor->header->groups[filter_index(hash)];
		uint64_t bits = atom_load(filter, relaxed);

		if (~bits & filter_bits(hash))
			atom_store(filter, bits | filter_bits(hash), relaxed);
	}
	return slot;
}

/* Once the slot is full: has the manager look for it at its deadline. */
void slots_watch_deadline(struct slots *slots, struct slot_cursor *cursor, uint64_t deadline);

/* ---- Searching ---- */

/* Finds the first task of `group` with an index from `from` on, and below `end`. */
bool slots_find_member(const struct slots *slots, const struct quay_group *group, uint32_t from, uint32_t end,
                       struct sighting *seen);

/* Calls `shed` for each task that is past its deadline. Returns when the next may be. One caller at a time.
 */
uint64_t slots_find_late(struct slots *slots, uint64_t now, void (*shed)(void *arg, struct sighting seen),
                         void *arg);
