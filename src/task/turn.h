/* A task's turn on a worker, and how the pool counts it. */
#pragma once

#include "pool/pool.h"
#include "task/record.h"

/* It lives on the worker's stack, from the verdict until `done` has returned. */
struct turn {
	struct quay_task *task; /* NULL once `run` has returned */
	struct quay_group *group;
	struct worker *worker;
	uint64_t job_number; /* which to interrupt; under the task's lock */
	struct turn *outer;
};

/* The calling thread's innermost turn. */
extern THREAD_LOCAL struct turn *current_turn;

/* Here and below, a NULL worker is an abort that is emptying the queue. */

/* Decides the fate of a locked task whose turn has come, and returns its new state. */
static inline uint32_t turn_judge(struct quay_task *task, const struct worker *worker, uint32_t state)
{
	if (unlikely((state & STATE_CANCELLED) || !worker || sched_is_aborting(worker_sched(worker))))
		return state;
	while (unlikely(state & STATE_EARLY) && clock_now() < record_of(task)->due)
		cpu_relax();
	if (task->deadline && clock_now() > task->deadline)
		return state | STATE_SHED;
	return in_phase(state, PHASE_RUNNING);
}

static inline bool turn_will_run(uint32_t verdict)
{
	return phase_of(verdict) == PHASE_RUNNING;
}

static inline void dues_add(struct outcomes *dues, bool ran)
{
	dues->completed += ran;
	dues->cancelled += !ran;
}

/* Carries the verdict out, as the worker's present job, and lets go of the task. */
void turn_take(struct quay_task *task, struct worker *worker, uint32_t verdict);

/* The same inside a job that waits. The task has a job number, and so interrupts, of its own. */
void turn_take_nested(struct quay_task *task, struct worker *worker, uint32_t verdict);

/* Counts `dues` as the outcome of the worker's present job. */
void turn_settle(struct quay_pool *pool, struct worker *worker, struct outcomes dues);
