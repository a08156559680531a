#include "queue/store.h"

#include "os/memory.h"

#include <stdlib.h>

#define BATCH_BYTES (BATCH_JOBS * sizeof(struct slot))

/* Its oldest batch, its open one and its next, and for a worker the one that it is emptying. */
#define BATCHES_PER_SUBMITTER 4u

/* A trim holds this many at a time, and the reserve allows for them. */
#define TRIM_GROUP 64u

_Static_assert(TABLE_MAX_ITEMS < UINT32_MAX / BATCH_JOBS, "a listing's place must fit in 32 bits");

static void push(struct store *store, _Atomic struct stack_top *stack, uint32_t id)
{
	prefetch_for_write(stack);

	for (unsigned losses = 0;; thin_out(&losses)) {
		struct stack_top top = atom_load(stack, relaxed), pushed = { id, top.changes + 1 };

		store_link(store, id, top.id);
		if (atom_cas(stack, &top, pushed, release, relaxed))
			return;
	}
}

static uint32_t pop(struct store *store, _Atomic struct stack_top *stack)
{
	for (unsigned losses = 0;; thin_out(&losses)) {
		struct stack_top top = atom_load(stack, acquire);
		if (!top.id)
			return 0;

		struct stack_top popped = { store_next(store, top.id), top.changes + 1 };
		if (atom_cas(stack, &top, popped, acquire, relaxed))
			return top.id;
	}
}

static int grow(struct store *store, uint32_t batches)
{
	int error = table_grow(&store->pages, batches);

	return error ? error : table_grow(&store->headers, batches);
}

static int reserve(struct store *store, uint32_t batches)
{
	int error = grow(store, atom_add(&store->reserved, batches, relaxed) + batches);

	if (error)
		atom_sub(&store->reserved, batches, relaxed);
	return error;
}

static uint32_t take_unused(struct store *store)
{
	for (unsigned losses = 0;; thin_out(&losses)) {
		uint32_t last = atom_load(&store->ever_used, relaxed);

		if (grow(store, last + 1))
			return 0;
		if (atom_cas(&store->ever_used, &last, last + 1, relaxed, relaxed)) {
			batch_init(store_header(store, last + 1));
			return last + 1;
		}
	}
}

int store_init(struct store *store, size_t jobs, struct event *bell)
{
	uint32_t batches = (uint32_t)howmany(jobs, BATCH_JOBS);
	struct stack_top empty = { 0, -STEPS_BEFORE_WRAP };

	table_init(&store->headers, sizeof(struct batch));
	table_init(&store->pages, BATCH_BYTES);
	store->bell = bell;
	for (unsigned shelf = 0; shelf < STORE_SHELVES; shelf++)
		atomic_init(&store->warm[shelf].top, empty);
	atomic_init(&store->cold, empty);
	atomic_init(&store->resident, batches);
	atomic_init(&store->kept_resident, batches);

	int error = reserve(store, batches + TRIM_GROUP);
	while (!error && batches--) {
		uint32_t id = take_unused(store);

		slot_fill(store_slots(store, id), (struct quay_job){ 0 });
		store_give(store, id, NULL);
	}
	return error;
}

void store_destroy(struct store *store)
{
	table_destroy(&store->pages);
	table_destroy(&store->headers);
}

int store_reserve(struct store *store, size_t jobs)
{
	return reserve(store, (uint32_t)howmany(jobs, BATCH_JOBS));
}

int store_reserve_for_submitter(struct store *store)
{
	return reserve(store, BATCHES_PER_SUBMITTER);
}

void store_keep_for_submitter(struct store *store)
{
	atom_add(&store->kept_resident, BATCHES_PER_SUBMITTER - 1, relaxed);
}

static bool has_surplus(const struct store *store)
{
	return atom_load(&store->resident, seq_cst) > atom_load(&store->kept_resident, relaxed);
}

static unsigned shelf_of(const void *user)
{
	return (unsigned)((uintptr_t)user * UINT64_C(0x9e3779b97f4a7c15) >> (64 - STORE_SHELF_BITS));
}

uint32_t store_take_warm(struct store *store, const void *user)
{
	uint32_t id = 0;

	for (unsigned i = 0; i < STORE_SHELVES && !id; i++)
		id = pop(store, &store->warm[(shelf_of(user) + i) % STORE_SHELVES].top);
	return id;
}

void store_prefetch_take(struct store *store, const void *user, bool second)
{
	_Atomic struct stack_top *stack = &store->warm[shelf_of(user)].top;

	prefetch_for_write(stack);
	if (second) {
		struct stack_top top = atom_load(stack, acquire);

		if (top.id)
			prefetch_for_write(store_header(store, top.id));
	}
}

uint32_t store_take(struct store *store, const void *user)
{
	uint32_t id = store_take_warm(store, user);
	if (likely(id))
		return id;

	if (!(id = pop(store, &store->cold)) && !(id = take_unused(store)))
		return 0;
	atom_add(&store->resident, 1, seq_cst);
	if (has_surplus(store) && !store_wants_trim(store)) {
		atom_store(&store->wants_trim, true, seq_cst);
		event_signal(store->bell);
	}
	return id;
}

void store_give(struct store *store, uint32_t id, const void *user)
{
	push(store, &store->warm[shelf_of(user)].top, id);
}

static int compare_ids(const void *a, const void *b)
{
	return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

/* Neighbours go in one call, since each call interrupts the process's other CPUs. */
static void discard_pages(struct store *store, uint32_t *ids, uint32_t count)
{
	qsort(ids, count, sizeof(*ids), compare_ids);
	for (uint32_t first = 0, run; first < count; first += run) {
		char *start = (char *)store_slots(store, ids[first]);

		for (run = 1; first + run < count; run++)
			if ((char *)store_slots(store, ids[first + run]) != start + run * BATCH_BYTES)
				break;
		memory_discard(start, run * BATCH_BYTES);
	}
}

void store_trim(struct store *store)
{
	uint32_t ids[TRIM_GROUP], count;

	atom_store(&store->wants_trim, false, seq_cst);
	do {
		for (count = 0; count < TRIM_GROUP && has_surplus(store); count++) {
			if (!(ids[count] = store_take_warm(store, NULL)))
				break;
			atom_sub(&store->resident, 1, seq_cst);
		}
		discard_pages(store, ids, count);
		for (uint32_t i = 0; i < count; i++)
			push(store, &store->cold, ids[i]);
	} while (count == TRIM_GROUP);

	/* The rest are in use, and there will be another chance. */
	if (has_surplus(store))
		atom_store(&store->wants_trim, true, seq_cst);
}
