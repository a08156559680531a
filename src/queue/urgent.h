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

/* For the holder of the ticket, which must pass it on if `*has_more`. */
static inline struct urgent_item *urgent_take(struct urgent *queue, bool *has_more)
{
	struct urgent_item *item = queue->oldest ? NULL : atom_swap(&queue->arrivals, &queue->none, acquire);

	for (struct urgent_item *older; item; item = older) {
		older = item->next;
		item->next = queue->oldest;
		queue->oldest = item;
	}
	own_counter_add(&queue->taken, 1);
	item = queue->oldest;
	queue->oldest = item->next;
	*has_more = queue->oldest || !atom_cas(&queue->arrivals, &(struct urgent_item *){ &queue->none },
	                                       NULL, release, relaxed);
	return item;
}
