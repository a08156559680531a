#include "pool/slips.h"

#include "sched/settings.h"

/* As for batches: a pool under waves of load should not give back pages only to fault them in again. */
#define SLIP_TRIM_DELAY QUAY_MS(200)

/* store_reserve_for_submitter() adds at least so many pages. */
#define PAGES_PER_RESERVATION 3

static uint32_t slips_per_page(const struct slips *slips)
{
	return (uint32_t)(SLIP_PAGE_SIZE / slips->slip_size) - 1;
}

int slips_init(struct slips *slips, size_t slip_size, const struct quay_config *config, struct event *bell)
{
	size_t jobs = MIN(config->queue_capacity, config->max_queued) + (size_t)config->max_threads;
	size_t workers = (size_t)MAX(config->min_threads, 0);

	slips->slip_size = slip_size;
	slips->is_fixed = config_is_preallocated(config);

	/* Reserved but not touched, so that a pool which never needs a slip pays in address space alone. */
	size_t reservations = howmany(howmany(jobs, slips_per_page(slips)), PAGES_PER_RESERVATION) + workers;
	int error = store_init(&slips->store, 0, bell);
	while (!error && reservations--)
		error = slips_reserve_for_submitter(slips);
	return error;
}

void slips_destroy(struct slips *slips)
{
	store_destroy(&slips->store);
}

int slips_reserve_for_submitter(struct slips *slips)
{
	return store_reserve_for_submitter(&slips->store);
}

uint64_t slips_trim(struct slips *slips, uint64_t now)
{
	if (slips->next_trim && now >= slips->next_trim) {
		slips->next_trim = 0;
		store_trim(&slips->store);
	}
	if (!slips->next_trim && !slips->is_fixed && store_wants_trim(&slips->store))
		slips->next_trim = now + SLIP_TRIM_DELAY;
	return slips->next_trim ? slips->next_trim : QUAY_FOREVER;
}

int slips_open_page(struct slips *slips, char **next)
{
	if (!*next)
		store_keep_for_submitter(&slips->store);

	uint32_t id = store_take(&slips->store, NULL);
	if (!id)
		return -ENOMEM;

	struct slip_page *page = (void *)store_slots(&slips->store, id);
	page->slips = slips;
	page->id = id;
	atom_store(&page->unreturned, slips_per_page(slips), relaxed);
	*next = (char *)page + slips->slip_size;
	return 0;
}
