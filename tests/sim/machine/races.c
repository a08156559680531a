/*
 * The observer that finds data races, with vector clocks that follow C11's acquires and releases.
 *
 * An acquire learns of every release to its word so far, not just the one that it read. So a report is always
 * a real race, and a few races go unreported.
 */
#include "machine.h"

#include <sys/param.h>

#define WIDTH 16
#define TABLE_BITS 18
#define MAX_CELLS (1 << (TABLE_BITS - 1))

struct clock {
	int32_t of[WIDTH];
};

/* For an atomic word, `clock` is what was released to it. For a plain one, when each thread last read it. */
struct cell {
	uintptr_t key;
	int32_t writer, written_at;
	const void *site;
	struct clock clock;
};

static struct view {
	struct clock known;
	struct clock read;   /* what an acquire fence would learn */
	struct clock fenced; /* what the last release fence covers */
	bool has_fenced;
} views[WIDTH];

static struct cell cells[MAX_CELLS];
static uint32_t cell_count;

/* An entry counts only if its cell is in use and points back, so a reset need not clear the table. */
static uint32_t table[1 << TABLE_BITS], places[MAX_CELLS];

static inline struct cell *find(const void *address, bool is_atomic, bool create)
{
	uintptr_t key = (uintptr_t)address * 2 + is_atomic;
	uint32_t place =
	        (uint32_t)((key / 8 + (key >> 16) * 0x9e3779b1 + key % 8 * 0x8000) % (1 << TABLE_BITS));

	for (; table[place] < cell_count && places[table[place]] == place;
	     place = (place + 0x1235) % (1 << TABLE_BITS))
		if (cells[table[place]].key == key)
			return &cells[table[place]];
	if (!create)
		return NULL;
	sim_check(cell_count < MAX_CELLS, "MAX_CELLS is too small");
	table[place] = cell_count;
	places[cell_count] = place;
	cells[cell_count] = (struct cell){ .key = key };
	return &cells[cell_count++];
}

static inline void join(struct clock *restrict to, const struct clock *restrict from)
{
	for (int i = 0; i < WIDTH; i++)
		to->of[i] = MAX(to->of[i], from->of[i]);
}

void observe_reset(void)
{
	cell_count = 0;
	for (int i = 0; i < WIDTH; i++)
		views[i].known.of[i] = 0;
}

void observe_spawn(const struct sim_thread *child)
{
	sim_check(child->index < WIDTH, "more than %d threads", WIDTH);

	struct view *view = &views[child->index];
	int32_t time = view->known.of[child->index];

	*view = (struct view){ 0 };
	if (self) {
		view->known = views[self->index].known;
		views[self->index].known.of[self->index]++;
	}
	view->known.of[child->index] = time + 1;
}

static _Noreturn void report(const void *address, bool writes, const void *site, const struct cell *cell)
{
	sim_fail("data race on %p\n  %s @%#zx\n  after an access @%#zx", address, writes ? "written" : "read",
	         site_offset(site), site_offset(cell->site));
}

void observe_plain(const void *address, bool writes, const void *site)
{
	const struct clock *known = &views[self->index].known;
	struct cell *cell = find(address, false, true);
	bool races = cell->written_at > known->of[cell->writer];

	if (writes)
		for (int i = 0; i < WIDTH; i++)
			races |= cell->clock.of[i] > known->of[i];
	if (races)
		report(address, writes, site, cell);
	cell->site = site;
	if (writes) {
		cell->writer = self->index;
		cell->written_at = known->of[self->index];
	} else {
		cell->clock.of[self->index] = known->of[self->index];
	}
}

void observe_atomic(const void *address, unsigned access, uint64_t value)
{
	struct view *view = &views[self->index];
	bool publishes = (access & ACCESS_RELEASES) || ((access & ACCESS_WRITES) && view->has_fenced);
	struct cell *cell = find(address, true, publishes);

	(void)value;
	if (!cell)
		return;
	if (access & ACCESS_READS)
		join(access & ACCESS_ACQUIRES ? &view->known : &view->read, &cell->clock);
	if (publishes)
		join(&cell->clock, access & ACCESS_RELEASES ? &view->known : &view->fenced);
	if (access & ACCESS_RELEASES)
		view->known.of[self->index]++;
}

void observe_fence(unsigned access)
{
	struct view *view = &views[self->index];

	if (access & ACCESS_ACQUIRES)
		join(&view->known, &view->read);
	if (access & ACCESS_RELEASES) {
		view->fenced = view->known;
		view->has_fenced = true;
		view->known.of[self->index]++;
	}
}

void observe_sync(const void *object, unsigned access)
{
	observe_atomic(object, access & ACCESS_ACQUIRES ? access | ACCESS_READS : access, 0);
}
