/*
 * A strand: a line of slots, of which the queue knows only that there is one.
 *
 * Submitters push slots on a stack. Whoever has entered the strand turns that into a line and runs its tasks:
 * a worker that came by the strand's entry in the run queue or the urgent queue, or a waiter. Nobody waits to
 * enter. One that finds the strand taken leaves it, and whoever leaves tasks behind queues it again.
 */
#pragma once

#include "task/layer.h"

#include <quay/strand.h>

/* Where the strand has an entry, or should get one. */
enum strand_entry {
	STRAND_NO_ENTRY = 0,
	STRAND_QUEUED = 1,
	STRAND_URGENT = 2,
};

bool strand_belongs_to(const struct quay_strand *strand, const struct quay_pool *pool);
struct quay_strand *strand_of_item(struct urgent_item *item);

/* A timer keeps its strand in use from its schedule to its end. */
void strand_count_timer(struct quay_strand *strand, int change);

/* Describes a task in the cursor's next slot, and gives the word that strand_push() will fill it with. */
static inline struct sighting strand_prepare_slot(struct slot_cursor *cursor, struct quay_task *task,
                                                  uint32_t flags)
{
	flags |= SLOT_FULL | SLOT_ON_STRAND | (task_needs_worker_to_end(task) ? SLOT_KEEPS_TURN : 0);
	return (struct sighting){ slot_describe(cursor, cursor->next, task),
		                  cursor->first_index + cursor->next,
		                  (cursor->version += SLOT_VERSION_STEP) | flags };
}

/* Puts that task in line. True if the caller must give the strand an entry in the run queue. A timer's strand
 * goes to the urgent queue instead. */
bool strand_push(struct quay_strand *strand, struct slot_cursor *cursor, struct sighting filled);

/* Has the strand go ahead of the backlog, if it has tasks and nobody is in it. */
void strand_promote(struct quay_strand *strand);

/* For whoever has taken one of its tasks out of its slot early. The strand may be gone afterwards. */
void strand_note_dropped(struct quay_strand *strand);

/* ---- Inside ---- */

/* Uses up `entry`. False if another thread is inside. */
bool strand_enter(struct quay_strand *strand, enum strand_entry entry);

/* The oldest task's slot. False if there is none. */
bool strand_peek(struct quay_strand *strand, struct sighting *seen);

/* Takes the task that was peeked at, unless its slot has changed. */
struct quay_task *strand_take(struct quay_strand *strand, struct sighting seen);

/* Between two tasks. A thread that follows a fast submitter closely keeps pulling its lines away, so it
 * pauses. */
void strand_let_submitter_get_ahead(struct quay_strand *strand);

/* That task has run, and is done with the strand. */
void strand_note_served(struct quay_strand *strand);

/* True if the caller, which `can_queue`, must give it an entry in the run queue. Else it may be gone. */
bool strand_leave(struct quay_strand *strand, bool can_queue);

/* For a sweep that has its entry in the run queue: uses that up if the strand has no task. */
bool strand_drop_entry(struct quay_strand *strand);
