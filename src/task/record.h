/*
 * The library's part of a task: one state word, and no lock.
 *
 *	submit ----------------> QUEUED ---> RUNNING ---> (LEAVING) ---> BACK
 *	schedule ---> TIMED --->   |            |             ^
 *	                ^  +-------+------------|-------------+ cancelled or shed
 *	                +-------- periodic -----+
 *
 * A task in flight has one holder, which alone may change its phase or touch its plain fields:
 *
 *	TIMED, or QUEUED on the ready list	whoever has the timers' lock
 *	QUEUED in a slot			nobody, until one CAS takes it from the slot
 *	taken, RUNNING				that thread
 *	LEAVING					that thread, then the urgent queue, its strand or its port
 *
 * Anybody else may only set CANCELLED or AWAITED, and read `pool` and `place`. Those are valid only if
 * the state still names the same flight after they are read. tests/models/task.pml checks this.
 */
#pragma once

#include "os/fork.h"
#include "queue/urgent.h"
#include "sync/wait_table.h"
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

#define STATE_PHASE UINT64_C(7)
#define STATE_SUBMITTING UINT64_C(8) /* a submit has it, and to everybody else has yet to begin */
#define STATE_CANCELLED UINT64_C(16)
#define STATE_AWAITED UINT64_C(32) /* somebody may be asleep on its wait_event() */
#define STATE_SHED UINT64_C(64)
#define STATE_RAN UINT64_C(128)
#define STATE_TIMER UINT64_C(256) /* it was scheduled, so it takes no room */
#define STATE_PERIODIC UINT64_C(512)
#define STATE_FOLLOWER UINT64_C(1024) /* a timer that is on a group's list of followers */

/* Above those: the fork generation, and a count of the task's flights. */
#define STATE_FORK_SHIFT 16
#define STATE_FLIGHT_SHIFT 24

/* A follower's place is the group that it follows. Otherwise it is one of these. */
#define PLACE_NONE UINT64_C(0)
#define PLACE_READY UINT64_C(1)  /* on the timers' ready list */
#define PLACE_SLOT UINT64_C(2)   /* with a slot's version and index above it */
#define PLACE_WORKER UINT64_C(3) /* with a worker's id and job number above it */
#define PLACE_KIND UINT64_C(3)

enum urgent_kind {
	URGENT_DONE,
	URGENT_STRAND,
	URGENT_TIMERS,
};

struct record {
	union {
		struct {
			uint64_t period;
			uint64_t due; /* or when a latency sample was submitted */
		};
		struct link in_followers;
	};
	_Atomic uint64_t state;
	_Atomic(struct quay_pool *) pool;
	_Atomic uint64_t place;
	union {
		struct link in_line; /* with the timers, a port or a cancel */
		struct urgent_item urgent;
	};
	union {
		struct link in_group; /* a timer's */
		struct {
			uint32_t group_epoch; /* when it joined */
			uint16_t weight;      /* as a latency sample, or 0 */
		};
	};
} __attribute__((may_alias));

_Static_assert(sizeof(struct record) <= sizeof(((struct quay_task *)0)->internal),
               "a record must fit its task");

static inline struct record *record_of(struct quay_task *task)
{
	return (struct record *)(void *)task->internal;
}

/* task_of(link, in_line) */
#define task_of(pointer, member) \
	container_of(container_of(pointer, struct record, member), struct quay_task, internal)

static inline struct quay_task *task_take_first(struct link *line)
{
	struct link *link = list_take(line);

	return link ? task_of(link, in_line) : NULL;
}

static inline enum phase phase_of(uint64_t state)
{
	return state & STATE_PHASE;
}

static inline uint64_t in_phase(uint64_t state, enum phase phase)
{
	return (state & ~STATE_PHASE) | phase;
}

static inline bool is_in_flight(uint64_t state)
{
	return phase_of(state) > PHASE_BACK;
}

static inline bool is_same_flight(uint64_t state, uint64_t other)
{
	return state >> STATE_FLIGHT_SHIFT == other >> STATE_FLIGHT_SHIFT && is_in_flight(state);
}

/* Whether the task went into flight in a parent of this process. */
static inline bool is_inherited(uint64_t state)
{
	return is_in_flight(state) && (uint8_t)(state >> STATE_FORK_SHIFT) != (uint8_t)fork_generation();
}

static inline int status_of(uint64_t state)
{
	return state & STATE_RAN ? 0 : state & STATE_SHED ? -ETIMEDOUT : -ECANCELED;
}

static inline uint64_t task_state(struct quay_task *task)
{
	return atom_load(&record_of(task)->state, acquire);
}

static inline struct quay_pool *task_pool(struct quay_task *task)
{
	return atom_load(&record_of(task)->pool, acquire);
}

/* For anybody: where the task is in the flight that `state` names, or PLACE_NONE if that is over. */
static inline uint64_t task_place(struct quay_task *task, uint64_t state)
{
	uint64_t place = atom_load(&record_of(task)->place, acquire);

	return is_same_flight(task_state(task), state) ? place : PLACE_NONE;
}

static inline void task_set_place(struct quay_task *task, uint64_t place)
{
	atom_store(&record_of(task)->place, place, release);
}

/* For the holder: changes the phase, adds `flags`, and keeps those that others have set. */
static inline uint64_t task_move(struct quay_task *task, enum phase phase, uint64_t flags)
{
	uint64_t state = atom_load(&record_of(task)->state, relaxed);

	while (!atom_cas(&record_of(task)->state, &state, in_phase(state, phase) | flags, seq_cst, relaxed))
		;
	return in_phase(state, phase) | flags;
}

/* The same, unless the task has been cancelled. */
static inline bool task_move_unless_cancelled(struct quay_task *task, enum phase phase)
{
	uint64_t state = atom_load(&record_of(task)->state, relaxed);

	while (!(state & STATE_CANCELLED))
		if (atom_cas(&record_of(task)->state, &state, in_phase(state, phase), seq_cst, relaxed))
			return true;
	return false;
}

/* Whether giving the task back calls the user's code there and then. */
static inline bool task_needs_worker_to_end(const struct quay_task *task)
{
	return task->done && !task->port;
}

static inline bool task_is_late(const struct quay_task *task, uint64_t now)
{
	return task->deadline && now > task->deadline;
}

/* For a worker that is likely to run the task. It may be gone already. */
static inline void task_prefetch(const struct quay_task *task)
{
	uintptr_t record = (uintptr_t)task + offsetof(struct quay_task, internal);

	__builtin_prefetch(task);
	prefetch_for_write((void *)(record + offsetof(struct record, state)));
	prefetch_for_write((void *)(record + offsetof(struct record, weight)));
}

/* The user's job, as the dump, on_stall and the probes name it. */
static inline struct quay_job task_as_job(struct quay_task *task)
{
	return (struct quay_job){ (quay_fn)task->run, task };
}
