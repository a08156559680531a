/*
 * Where batches come from and go back to. A free batch is warm (its page is resident) or cold; beyond
 * those are the ones that have never been used. Taking and giving are lock-free.
 */
#pragma once

#include "queue/batch.h"
#include "sync/event.h"
#include "sync/table.h"

/* The top of a stack of batches. `changes` defeats ABA. */
struct stack_top {
	_Alignas(uint64_t) uint32_t id;
	uint32_t changes;
};

/* Warm batches are spread over this many stacks, so that a crowd of submitters does not queue for one line.
 */
#define STORE_SHELF_BITS 4
#define STORE_SHELVES (1u << STORE_SHELF_BITS)

struct shelf {
	CACHE_ALIGNED _Atomic struct stack_top top;
};

struct store {
	struct table headers, pages;
	struct event *bell;
	struct shelf warm[STORE_SHELVES];
	CACHE_ALIGNED _Atomic struct stack_top cold;
	_Atomic uint32_t ever_used; /* the highest id */
	_Atomic uint32_t reserved;  /* so many can be in use without an allocation */
	_Atomic uint32_t resident, kept_resident;
	atomic_bool wants_trim;
};

/* Makes room for `jobs`, resident at once. `bell` rings when there is something to trim. */
int store_init(struct store *store, size_t jobs, struct event *bell);
void store_destroy(struct store *store);

/* Makes room for so many more jobs, without touching it. */
int store_reserve(struct store *store, size_t jobs);

/* Adds the batches that one more submitter can leave partly used. */
int store_reserve_for_submitter(struct store *store);

/* Tells the store that one more submitter is active, so that a trim leaves it its pages. */
void store_keep_for_submitter(struct store *store);

/* A batch's id, or 0 if there is no memory. `user` is any address that picks the shelf to try first. */
uint32_t store_take(struct store *store, const void *user);

/* The same, but only if that is cheap. */
uint32_t store_take_warm(struct store *store, const void *user);

/* Asks for the first line that a take will need, or for the second once that has come. */
void store_prefetch_take(struct store *store, const void *user, bool second);

/* `user` is whoever is likely to want it next. */
void store_give(struct store *store, uint32_t id, const void *user);

static inline bool store_wants_trim(const struct store *store)
{
	return atom_load(&store->wants_trim, seq_cst);
}

/* Gives the pages of surplus free batches back to the system. One caller at a time. */
void store_trim(struct store *store);

static inline struct batch *store_header(const struct store *store, uint32_t id)
{
	return table_at(&store->headers, id - 1);
}

static inline struct slot *store_slots(const struct store *store, uint32_t id)
{
	return table_at(&store->pages, id - 1);
}

/* Whoever has taken a batch may chain it to others, until it is opened or given back. */
static inline void store_link(struct store *store, uint32_t id, uint32_t next)
{
	atom_store(&store_header(store, id)->next, next, relaxed);
}

static inline uint32_t store_next(const struct store *store, uint32_t id)
{
	return atom_load(&store_header(store, id)->next, relaxed);
}
