/*
 * Slips: small records that travel with a queued job, as its argument.
 *
 * A submitter cuts them one after another from a page of its own, and the page is free again when each has
 * been returned. Slips leave the queue in about the order of their jobs, so few pages are ever part used.
 * Pages stay mapped as long as the pool, so a stale pointer to a slip is safe to follow.
 */
#pragma once

#include "queue/store.h"

#include <quay/config.h>

#define SLIP_PAGE_SIZE (BATCH_JOBS * sizeof(struct slot))

/* How far ahead to ask for slips, which a worker's cache last held. */
#define SLIP_PREFETCH_BYTES 256

struct slips {
	struct store store;
	size_t slip_size;
	bool is_fixed; /* all its room is allocated up front, and stays */
	uint64_t next_trim;
};

/* It takes the place of a page's first slip. */
struct slip_page {
	struct slips *slips;
	uint32_t id;
	_Atomic uint32_t unreturned;
};

/* `slips` must be zeroed, and can be destroyed after a failure. `slip_size` is a power of two. */
int slips_init(struct slips *slips, size_t slip_size, const struct quay_config *config, struct event *bell);
void slips_destroy(struct slips *slips);
int slips_reserve_for_submitter(struct slips *slips);

/* For the manager: gives surplus pages back to the system. Returns when it wants to be called again. */
uint64_t slips_trim(struct slips *slips, uint64_t now);

int slips_open_page(struct slips *slips, char **next);

/* Makes sure of one slip_cut(). `*next` is the submitter's place, and starts as NULL. */
static inline int slips_prepare(struct slips *slips, char **next)
{
	return likely((uintptr_t)*next % SLIP_PAGE_SIZE) ? 0 : slips_open_page(slips, next);
}

static inline void *slip_cut(const struct slips *slips, char **next)
{
	void *slip = *next;

	*next += slips->slip_size;
	prefetch_for_write(*next + SLIP_PREFETCH_BYTES);
	return slip;
}

static inline void slip_return(void *slip)
{
	struct slip_page *page = (void *)((char *)slip - (uintptr_t)slip % SLIP_PAGE_SIZE);

	if (unlikely(atom_sub(&page->unreturned, 1, acq_rel) == 1))
		store_give(&page->slips->store, page->id, NULL);
}
