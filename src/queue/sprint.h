/*
 * Claiming tiny jobs without an atomic instruction for each.
 *
 * A CAS costs more than the rest of a tiny job's way through a worker. So a brisk worker locks the head of
 * its batch, counts its claims with plain stores, and adds them to the head when it unlocks. Meanwhile the
 * jobs are out of reach, and if one blocks, the manager unlocks in the worker's stead (sched/watch.c). It
 * does so only when it knows that the count is final, so both would write the same head, and one CAS wins.
 *
 * A sprint leaves the last known job alone, so that listings end and batches are recycled in one place.
 */
#pragma once

#include "queue/batch.h"

/* Shorter sprints would save less than their two CASes cost. */
#define MIN_SPRINT 4u

struct sprint {
	_Atomic(struct batch *) batch; /* NULL between sprints */
	_Atomic uint64_t head;         /* as it was when locked */
	_Atomic uint32_t claimed;
};

struct sprint_snapshot {
	struct batch *batch;
	uint64_t head;
	uint32_t claimed;
};

static inline struct sprint_snapshot sprint_snapshot(const struct sprint *sprint)
{
	struct batch *batch = atom_load(&sprint->batch, seq_cst);

	return (struct sprint_snapshot){ batch, atom_load(&sprint->head, acquire),
		                         atom_load(&sprint->claimed, acquire) };
}

static inline void sprint_unlock(struct sprint_snapshot sprint)
{
	uint64_t locked = head_locked(sprint.head);

	atom_cas(&sprint.batch->head, &locked, head_after(sprint.head, sprint.claimed), seq_cst, seq_cst);
}

/* Returns how many jobs the caller may claim, from `*slots` on. Unless that is 0, sprint_end() follows. */
static inline uint32_t sprint_begin(struct sprint *self, const struct cursor *cursor,
                                    const struct slot **slots)
{
	uint64_t head = atom_load(&cursor->batch->head, relaxed);
	uint64_t first = cursor_slot(cursor, head);

	if (first >= cursor->limit || cursor->limit - first <= MIN_SPRINT)
		return 0;
	atom_store(&self->claimed, 0, release);
	atom_store(&self->head, head, release);
	atom_store(&self->batch, cursor->batch, release);
	if (!atom_cas(&cursor->batch->head, &head, head_locked(head), seq_cst, relaxed)) {
		atom_store(&self->batch, NULL, relaxed);
		return 0;
	}
	for (uint64_t slot = first; slot < cursor->limit; slot += 64 / sizeof(struct slot))
		__builtin_prefetch(&cursor->slots[slot]);
	*slots = &cursor->slots[first];
	return cursor->limit - (uint32_t)first - 1;
}

static inline void sprint_note_claimed(struct sprint *self, uint32_t claimed)
{
	atom_store(&self->claimed, claimed, release);
}

/* Does nothing between sprints. */
static inline void sprint_end(struct sprint *self)
{
	struct sprint_snapshot snapshot = sprint_snapshot(self);

	if (snapshot.batch) {
		sprint_unlock(snapshot);
		atom_store(&self->batch, NULL, release);
	}
}
