/* A task's way back to its owner. */
#pragma once

#include "task/group.h"
#include "task/layer.h"

/*
 * What a thread is doing for a task, from its turn until its `done` has returned. Frames live on the stack,
 * so that a wait can tell what it would hold up, and a thread that exits can finish what it has begun.
 */
struct frame {
	struct quay_task *task; /* NULL once `run` has returned */
	struct quay_strand *strand;
	struct quay_group *group;
	uint32_t to_leave, announced; /* members of `group` that are back, and still counted in it */
	struct link *later; /* in a port's dispatch, the tasks whose `done` comes after this one's */
	struct frame *outer;
};

/* The calling thread's innermost frame. */
extern THREAD_LOCAL struct frame *current_frame;

/* Takes a timer that has ended off its group's list, and lets go of its strand. */
void timer_unlist(struct quay_task *task);

/* Marks a task that the caller holds as back, after which it may be gone. It is a full fence. */
static inline void task_let_go(struct quay_task *task, uint64_t state)
{
	state = in_phase(state & ~STATE_AWAITED, PHASE_BACK);
	bool is_awaited = atom_swap(&record_of(task)->state, state, seq_cst) & STATE_AWAITED;

	/* Pairs with event_arm(), and with those whose tags or counts the caller has changed. */
	fence_after_rmw();
	if (unlikely(is_awaited))
		event_signal(wait_event(task));
}

/* Gives back a task with `done`. The frame's group counts it until frame_leave_group(). */
static inline void task_call_done(struct quay_task *task, uint64_t state)
{
	void (*done)(struct quay_task *, int) = task->done;

	/* A task with `done` has no waiters, so a plain store will do. */
	atom_store(&record_of(task)->state, in_phase(state, PHASE_BACK), release);
	done(task, status_of(state));
}

static inline void frame_leave_group(struct frame *frame)
{
	if (frame->to_leave)
		group_leave(frame->group, frame->to_leave, frame->announced);
	frame->to_leave = frame->announced = 0;
}

/*
 * Ends a task that the caller holds, without running it. It must be LEAVING, and have been counted as exempt
 * work and as cancelled. A `done` goes to a worker, ahead of the backlog.
 */
void task_drop(struct quay_pool *pool, struct quay_task *task);

/* The same for a timer that has been withdrawn, which this counts. */
void timer_drop(struct quay_pool *pool, struct quay_task *task);

/* timers_tend(), and the drops that it asks for. */
uint64_t tend_timers(struct quay_pool *pool, uint64_t now, bool stopping);

/* Drops the task that was seen in a slot, unless it has gone. `why` is SLOT_CANCELLED or SLOT_SHED. */
void task_drop_from_slot(struct quay_pool *pool, struct sighting seen, uint32_t why);
