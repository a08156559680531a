/*
 * The thread set: worker records by id, published through RCU. A record outlives its thread and serves the
 * next one, so only growing the array leaves anything to reclaim. The manager is the one writer.
 */
#pragma once

#include "sync/rcu.h"

struct worker;

struct roster_array {
	struct retired retired;
	int capacity;
	_Atomic int count;
	struct worker *workers[];
};

struct roster {
	_Atomic(struct roster_array *) array;
	struct graveyard graveyard;
};

struct roster_view {
	struct worker *const *workers;
	int count;
};

/* Makes room for the next roster_add(). */
int roster_reserve(struct roster *roster);

/* `worker` must come from malloc(), and gets the next id. */
void roster_add(struct roster *roster, struct worker *worker);

/* Frees the records too. */
void roster_destroy(struct roster *roster);

/* Valid until rcu_read_end(), or for the manager until it adds a worker. */
static inline struct roster_view roster_view(const struct roster *roster)
{
	struct roster_array *array = atom_load(&roster->array, acquire);

	if (!array)
		return (struct roster_view){ 0 };
	return (struct roster_view){ array->workers, atom_load(&array->count, seq_cst) };
}
