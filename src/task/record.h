/*
 * The library's part of a task.
 *
 *	submit ----------------> QUEUED ---> RUNNING ---> LEAVING ---> BACK
 *	schedule ---> TIMED --->   |            |            ^
 *	                ^          +------------|------------+ cancelled or shed
 *	                +-------- periodic -----+
 *
 * A task in flight has one holder at a time: the timers, a cell, a strand, a thread or a port. Whoever takes
 * it from there must pass it on, which makes it come back exactly once. Its state word also has a lock, held
 * for a few instructions, under which it cannot change phase, come back or lose its pool. A submit only ever
 * tries that lock. Locks nest in this order: a group's, a task's, then a strand's or the timers'.
 */
#pragma once

#include "os/fork.h"
#include "task/latch.h"
#include "task/list.h"

#include <quay/task.h>

enum phase {
	PHASE_UNUSED,
	PHASE_BACK,
	PHASE_TIMED,
	PHASE_QUEUED,
	PHASE_RUNNING,
	PHASE_LEAVING,
};

/* The state word is a phase and these. */
enum {
	STATE_PHASE = 7,
	STATE_LOCKED = 8,
	STATE_CANCELLED = 16,
	STATE_AWAITED = 32, /* somebody may be on its bench */
	STATE_SHED = 64,
	STATE_RAN = 128,
	STATE_EARLY = 256, /* a timer that may reach a worker just before it is due */
};

struct record {
	uint64_t period; /* first, as it shares a cache line with the fields that nobody writes */
	_Atomic uint32_t state;
	uint16_t weight; /* as a latency sample, or 0 */
	uint8_t roll;    /* of its group */
	_Atomic uint8_t fork_generation;
	struct quay_pool *pool;
	struct link in_group;
	union {
		struct link in_line; /* with the timers, a strand or a port */
		uint64_t mark;       /* in a cell */
		struct turn *turn;   /* running */
	};
	_Atomic(struct cell *) cell;
	uint64_t due; /* or when a sample was submitted */
} __attribute__((may_alias));

_Static_assert(sizeof(struct record) <= sizeof(((struct quay_task *)0)->internal),
               "a record must fit its task");

static inline struct record *record_of(struct quay_task *task)
{
	return (struct record *)(void *)task->internal;
}

static inline struct quay_task *task_of(struct record *record)
{
	return container_of(record, struct quay_task, internal);
}

static inline struct quay_task *task_in_group(struct link *link)
{
	return task_of(container_of(link, struct record, in_group));
}

static inline struct quay_task *task_in_line(struct link *link)
{
	return link ? task_of(container_of(link, struct record, in_line)) : NULL;
}

static inline enum phase phase_of(uint32_t state)
{
	return state & STATE_PHASE;
}

static inline uint32_t in_phase(uint32_t state, enum phase phase)
{
	return (state & ~(uint32_t)STATE_PHASE) | phase;
}

static inline bool is_in_flight(uint32_t state)
{
	return phase_of(state) > PHASE_BACK;
}

static inline bool is_lockable(uint32_t state)
{
	return is_in_flight(state) && phase_of(state) != PHASE_LEAVING;
}

static inline int status_of(uint32_t state)
{
	return state & STATE_RAN ? 0 : state & STATE_SHED ? -ETIMEDOUT : -ECANCELED;
}

static inline uint32_t task_state(struct quay_task *task)
{
	return atom_load(&record_of(task)->state, acquire);
}

/* Both give the state in `*state`, and fail for a task that is leaving or not in flight. */
static inline bool task_try_lock(struct quay_task *task, uint32_t *state)
{
	*state = task_state(task);
	return is_lockable(*state) && !(*state & STATE_LOCKED) &&
	       atom_cas(&record_of(task)->state, state, *state | STATE_LOCKED, seq_cst, acquire);
}

static inline bool task_lock(struct quay_task *task, uint32_t *state)
{
	for (unsigned steps = 0; unlikely(!task_try_lock(task, state)); back_off(&steps))
		if (!is_lockable(*state))
			return false;
	return true;
}

static inline void task_unlock(struct quay_task *task, uint32_t state)
{
	atom_store(&record_of(task)->state, state, release);
}

/* For a task that is in flight. */
static inline bool task_is_inherited(struct quay_task *task)
{
	return atom_load(&record_of(task)->fork_generation, relaxed) != (uint8_t)fork_generation();
}

/* Whether giving the task back calls the user's code there and then. */
static inline bool task_needs_worker_to_end(const struct quay_task *task)
{
	return task->done && !task->port;
}

/* The user's job, as the dump, on_stall and the probes name it. */
static inline struct quay_job task_as_job(struct quay_task *task)
{
	return (struct quay_job){ (quay_fn)task->run, task };
}

/* ---- The way back (task/finish.c) ---- */

/* Ends a task that the caller holds and has locked. Without STATE_RAN or STATE_SHED it is cancelled. */
void task_finish(struct quay_task *task, uint32_t state);

/* The same for one that is unlocked: its `run` has returned, or it is already leaving. */
void task_send_back(struct quay_task *task);

/* The last step, after any port. */
void task_give_back(struct quay_task *task);
