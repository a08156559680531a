/*
 * The urgent queue: work that goes ahead of the backlog. Its items live in their owners, so a push needs
 * neither room nor memory.
 *
 * Anybody may push. There is one ticket for taking, which the push that finds the queue idle issues, and
 * which each taker passes on while items are left. So nobody ever waits for a taker.
 */
#pragma once

#include "os/atomic.h"
#include "os/compiler.h"

struct urgent_item {
	struct urgent_item *next;
	int kind; /* its owner's business */
};

/* All zero is idle. */
struct urgent {
	CACHE_ALIGNED _Atomic(struct urgent_item *) arrivals; /* the newest first; NULL while idle */
	CACHE_ALIGNED struct urgent_item *oldest;             /* the ticket holder's */
	_Atomic uint64_t taken;
	struct urgent_item none; /* in `arrivals`: empty, but not idle */
};

/* True if the caller must issue the ticket. */
static inline bool urgent_push(struct urgent *queue, struct urgent_item *item)
{
	struct urgent_item *newest = atom_load(&queue->arrivals, relaxed);

	do
		item->next = newest == &queue->none ? NULL : newest;
	while (!atom_cas(&queue->arrivals, &newest, item, seq_cst, relaxed));
	return !newest;
}

/* Which items a taker wants. All zero wants any. */
struct urgent_filter {
	bool (*matches)(struct urgent_item *item, const void *arg);
	const void *arg;
};

/* Puts the arrivals, oldest first, at `*end`. */
static inline void urgent_gather(struct urgent *queue, struct urgent_item **end)
{
	struct urgent_item *item = atom_swap(&queue->arrivals, &queue->none, acquire);

	for (struct urgent_item *older; item && item != &queue->none; item = older) {
		older = item->next;
		item->next = *end;
		*end = item;
	}
}

/* For the holder of the ticket, which must pass it on if `*has_more`. Gives the oldest that matches, or NULL.
 */
static inline struct urgent_item *urgent_take(struct urgent *queue, struct urgent_filter filter,
                                              bool *has_more)
{
	struct urgent_item **link = &queue->oldest, *item;

	for (bool has_gathered = false;; link = &item->next) {
		if (!*link && !has_gathered) {
			urgent_gather(queue, link);
			has_gathered = true;
		}
		if (!(item = *link) || !filter.matches || filter.matches(item, filter.arg))
			break;
	}
	if (item) {
		*link = item->next;
		own_counter_add(&queue->taken, 1);
	}
	*has_more = queue->oldest || !atom_cas(&queue->arrivals, &(struct urgent_item *){ &queue->none },
	                                       NULL, release, relaxed);
	return item;
}
