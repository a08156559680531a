#include "task/slots.h"

#include "os/memory.h"
#include "os/random.h"

#define PAGE_BYTES 8192

/* Indices have 29 bits. */
#define MAX_PAGES (1u << 21)

/* A pool may come to have this many pages for each that is full, or that a submitter has open. */
#define PAGES_PER_BUSY_PAGE 3u

_Static_assert(sizeof(struct slot_page) <= PAGE_BYTES && PAGE_SLOTS <= PAGE_STRIDE, "slots must fit a page");

/*
 * Nobody counts the slots that are freed, as that would cost each task a locked instruction. A hand goes
 * round the pages instead, and tries one slot of each at random. If most were busy in a lap, there are more
 * pages.
 */
struct clock {
	uint64_t hand : 22, pages : 22, busy : 20;
};

#define MAX_BUSY 0xfffffu
#define PAGES_MASK 0x3fffffu

union clock_word {
	struct clock fields;
	uint64_t word;
};

static struct page_header *header_of(const struct slots *slots, uint32_t id)
{
	return table_at(&slots->headers, id);
}

static struct slot_page *page_of(const struct slots *slots, uint32_t id)
{
	return table_at(&slots->pages, id);
}

static int map_pages(struct slots *slots, uint32_t count)
{
	return count > MAX_PAGES || table_grow(&slots->pages, count) ? -ENOMEM
	                                                             : table_grow(&slots->headers, count);
}

int slots_reserve_for_submitters(struct slots *slots, uint32_t count)
{
	uint32_t pages = PAGES_PER_BUSY_PAGE * count;

	return map_pages(slots, MIN(atom_add(&slots->reserved_pages, pages, relaxed) + pages, MAX_PAGES));
}

int slots_init(struct slots *slots, size_t tasks, struct event *bell)
{
	table_init(&slots->pages, PAGE_BYTES);
	table_init(&slots->headers, sizeof(struct page_header));
	slots->bell = bell;
	slots->kept_pages = (uint32_t)howmany(tasks, PAGE_SLOTS - 1);
	atomic_init(&slots->next_deadline, QUAY_FOREVER);
	/* Mapped but not touched, so that a pool without tasks pays in address space alone. */
	return slots_reserve_for_submitters(slots, slots->kept_pages);
}

void slots_destroy(struct slots *slots)
{
	table_destroy(&slots->pages);
	table_destroy(&slots->headers);
}

/* Moves the hand on, and gives the page that it has passed. */
static int turn_clock(struct slots *slots, bool last_was_busy, uint32_t *id)
{
	for (unsigned losses = 0;; thin_out(&losses)) {
		union clock_word seen = { .word = atom_load(&slots->clock, acquire) }, next = seen;
		struct clock *clock = &next.fields;

		if (last_was_busy && clock->busy < MAX_BUSY)
			clock->busy++;
		if (clock->hand == clock->pages) {
			uint32_t more = (uint32_t)clock->pages + (uint32_t)clock->pages / 2 + 1;
			bool is_crowded =
			        4 * (uint32_t)clock->busy >= 3 * MIN((uint32_t)clock->pages, MAX_BUSY);

			if (is_crowded && map_pages(slots, more) == 0)
				clock->pages = more & PAGES_MASK;
			else if (clock->busy >= clock->pages)
				return -ENOMEM;
			else
				clock->hand = 0;
			clock->busy = 0;
		}
		*id = clock->hand++;
		if (atom_cas(&slots->clock, &seen.word, next.word, acq_rel, relaxed))
			return 0;
	}
}

static bool take_page(struct page_header *header)
{
	return !atom_load(&header->is_taken, relaxed) && !atom_swap(&header->is_taken, true, acquire);
}

static void release_page(struct page_header *header)
{
	atom_store(&header->is_taken, false, release);
}

/* Leaves in the filter only the groups of the tasks that are still there. */
static void rebuild_filter(struct page_header *header, const struct slot_page *page)
{
	uint64_t groups[FILTER_WORDS] = { 0 };

	for (const struct task_slot *slot = page->slots; slot < page->slots + PAGE_SLOTS; slot++) {
		if (atom_load(&slot->word, relaxed) & SLOT_FULL) {
			uint64_t hash = group_hash(atom_load(&slot->group, relaxed));

			groups[filter_index(hash)] |= filter_bits(hash);
		}
	}
	for (int i = 0; i < FILTER_WORDS; i++)
		atom_store(&header->groups[i], groups[i], relaxed);
}

/* A filter with a group or two in it is as good as new. */
static bool filter_is_cluttered(const struct page_header *header)
{
	int words_used = 0;

	for (int i = 0; i < FILTER_WORDS; i++)
		words_used += atom_load(&header->groups[i], relaxed) != 0;
	return words_used > FILTER_WORDS / 2;
}

static void note_resident(struct slots *slots, uint32_t id)
{
	atom_store(&header_of(slots, id)->is_resident, true, relaxed);
	atom_raise(&slots->resident_end, id + 1);
	if (id >= slots->kept_pages && !atom_swap(&slots->wants_trim, true, seq_cst))
		event_signal(slots->bell);
}

int slots_open_page(struct slots *slots, struct slot_cursor *cursor)
{
	uint32_t id;

	if (cursor->next)
		release_page(cursor->header);
	else
		cursor->version = (uint32_t)(group_hash((void *)cursor) >> 32) & -SLOT_VERSION_STEP;
	cursor->next = 0;
	for (bool was_busy = false;; was_busy = true) {
		if (turn_clock(slots, was_busy, &id))
			return -ENOMEM;
		cursor->header = header_of(slots, id);
		cursor->page = page_of(slots, id);

		uint32_t sample = 1 + random_below(&cursor->random, PAGE_SLOTS - 1);
		if (!atom_load(&cursor->page->slots[sample].word, relaxed) && take_page(cursor->header))
			break;
	}
	if (!atom_load(&cursor->header->is_resident, relaxed))
		note_resident(slots, id);
	if (filter_is_cluttered(cursor->header))
		rebuild_filter(cursor->header, cursor->page);
	cursor->first_index = id * PAGE_STRIDE;
	cursor->next = 1;
	return 0;
}

static bool page_is_free(const struct slot_page *page)
{
	for (uint32_t offset = 0; offset < PAGE_SLOTS; offset++)
		if (atom_load(&page->slots[offset].word, acquire))
			return false;
	return true;
}

/* Takes a page that no task needs. One that a task does is worth another trim. */
static bool take_unused_page(struct slots *slots, uint32_t id)
{
	struct page_header *header = header_of(slots, id);

	if (!take_page(header))
		return false;
	if (!atom_load(&header->is_resident, relaxed) || page_is_free(page_of(slots, id)))
		return true;
	release_page(header);
	atom_store(&slots->wants_trim, true, seq_cst);
	return false;
}

void slots_trim(struct slots *slots)
{
	union clock_word clock = { .word = atom_load(&slots->clock, relaxed) };

	atom_store(&slots->wants_trim, false, seq_cst);
	clock.fields =
	        (struct clock){ .pages = MIN((uint32_t)clock.fields.pages, slots->kept_pages) & PAGES_MASK };
	atom_store(&slots->clock, clock.word, release);

	/* Neighbours go in one call, since the system's pages may be larger than ours. */
	for (uint32_t end = (uint32_t)atom_load(&slots->resident_end, seq_cst), first;
	     end > slots->kept_pages; end = MIN(first, end - 1)) {
		uint32_t lowest = MAX((end - 1) / TABLE_FIRST_CHUNK * TABLE_FIRST_CHUNK, slots->kept_pages);

		for (first = end; first > lowest && take_unused_page(slots, first - 1);)
			first--;
		if (first == end)
			continue;
		memory_discard(page_of(slots, first), (size_t)(end - first) * PAGE_BYTES);
		atom_cas(&slots->resident_end, &(uint64_t){ end }, first, seq_cst, relaxed);
		for (uint32_t id = first; id < end; id++) {
			atom_store(&header_of(slots, id)->is_resident, false, relaxed);
			release_page(header_of(slots, id));
		}
	}
}

static uint32_t resident_end(const struct slots *slots)
{
	return (uint32_t)atom_load(&slots->resident_end, seq_cst);
}

bool slots_find_member(const struct slots *slots, const struct quay_group *group, uint32_t from, uint32_t end,
                       struct sighting *seen)
{
	uint64_t hash = group_hash(group);

	end = MIN(end, resident_end(slots) * PAGE_STRIDE);
	for (uint32_t index = from; index < end; index = (index | (PAGE_STRIDE - 1)) + 1) {
		const struct page_header *header = header_of(slots, index / PAGE_STRIDE);
		struct slot_page *page = slots_page(slots, index);

		if (~atom_load(&header->groups[filter_index(hash)], relaxed) & filter_bits(hash) ||
		    !atom_load(&header->is_resident, relaxed))
			continue;
		for (; index < end && index % PAGE_STRIDE < PAGE_SLOTS; index++) {
			struct task_slot *slot = &page->slots[index % PAGE_STRIDE];

			*seen = (struct sighting){ slot, index, atom_load(&slot->word, acquire) };
			if ((seen->word & SLOT_FULL) && atom_load(&slot->group, relaxed) == group)
				return true;
		}
	}
	return false;
}

/* ---- Deadlines ---- */

void slots_watch_deadline(struct slots *slots, struct slot_cursor *cursor, uint64_t deadline)
{
	/* Pairs with the resets in slots_find_late(): it sees the slot, or we see that it must look again. */
	full_fence();
	atom_lower(&cursor->header->first_deadline, deadline);
	if (deadline < atom_lower(&slots->next_deadline, deadline))
		event_signal(slots->bell);
}

static void find_late_in_page(struct slots *slots, uint32_t id, uint64_t now,
                              void (*shed)(void *arg, struct sighting seen), void *arg)
{
	struct page_header *header = header_of(slots, id);

	atom_store(&header->first_deadline, QUAY_FOREVER, seq_cst);
	/* Pairs with the fence in slots_watch_deadline(). */
	full_fence();
	for (uint32_t offset = 1; offset < PAGE_SLOTS; offset++) {
		struct sighting seen = slot_sight(slots, id * PAGE_STRIDE + offset);

		if (!(seen.word & SLOT_FULL) || (seen.word & SLOT_DROPPED) ||
		    !atom_load(&seen.slot->has_deadline, relaxed))
			continue;

		uint64_t deadline = atom_load(&page_of(slots, id)->deadlines[offset], relaxed);
		if (deadline < now)
			shed(arg, seen);
		else
			atom_lower(&header->first_deadline, deadline);
	}
}

uint64_t slots_find_late(struct slots *slots, uint64_t now, void (*shed)(void *arg, struct sighting seen),
                         void *arg)
{
	atom_store(&slots->next_deadline, QUAY_FOREVER, seq_cst);
	for (uint32_t id = 0; id < resident_end(slots); id++) {
		_Atomic uint64_t *first = &header_of(slots, id)->first_deadline;
		uint64_t deadline = atom_load(first, seq_cst);

		if (deadline <= now) {
			find_late_in_page(slots, id, now, shed, arg);
			deadline = atom_load(first, seq_cst);
		}
		atom_lower(&slots->next_deadline, deadline);
	}
	return atom_load(&slots->next_deadline, relaxed);
}
