#include "sched/roster.h"

#include <errno.h>
#include <stdlib.h>

#define FIRST_CAPACITY 16

int roster_reserve(struct roster *roster)
{
	struct roster_array *old = atom_load(&roster->array, relaxed);
	struct roster_view view = roster_view(roster);

	if (old && view.count < old->capacity)
		return 0;

	int capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
	struct roster_array *array = calloc(1, sizeof(*array) + (size_t)capacity * sizeof(*array->workers));
	if (!array)
		return -ENOMEM;
	array->capacity = capacity;
	atomic_init(&array->count, view.count);
	for (int id = 0; id < view.count; id++)
		array->workers[id] = view.workers[id];

	atom_store(&roster->array, array, seq_cst);
	if (old)
		graveyard_add(&roster->graveyard, &old->retired);
	return 0;
}

void roster_add(struct roster *roster, struct worker *worker)
{
	struct roster_array *array = atom_load(&roster->array, relaxed);
	int count = atom_load(&array->count, relaxed);

	array->workers[count] = worker;
	atom_store(&array->count, count + 1, seq_cst);
}

void roster_destroy(struct roster *roster)
{
	struct roster_view view = roster_view(roster);

	for (int id = 0; id < view.count; id++)
		free(view.workers[id]);
	free(atom_load(&roster->array, relaxed));
	graveyard_destroy(&roster->graveyard);
}
