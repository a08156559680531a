/* A task's way back to its owner. */
#include "task/group.h"
#include "task/port.h"
#include "task/strand.h"

void task_finish(struct quay_task *task, uint32_t state)
{
	task_unlock(task, in_phase(state, PHASE_LEAVING));
	task_send_back(task);
}

/* Nobody else writes the state of a task that is leaving, so only one that has just run needs its lock. */
static uint32_t move_on(struct quay_task *task, enum phase phase)
{
	uint32_t state;

	if (task_lock(task, &state))
		state |= STATE_RAN;
	task_unlock(task, in_phase(state, phase));
	return state;
}

void task_send_back(struct quay_task *task)
{
	if (task->strand)
		strand_release(task->strand);
	if (task->done && task->port) {
		move_on(task, PHASE_LEAVING);
		port_post(task->port, task);
	} else {
		task_give_back(task);
	}
}

/* After this the task may be gone. */
static void let_go(struct quay_task *task)
{
	if (unlikely(move_on(task, PHASE_BACK) & STATE_AWAITED)) {
		/* Pairs with event_arm() in sleep_on_task(). */
		full_fence();
		event_signal(bench_of(task));
	}
}

void task_give_back(struct quay_task *task)
{
	void (*done)(struct quay_task *, int) = task->done;
	struct quay_group *group = task->group;
	uint32_t state = task_state(task);
	int status = phase_of(state) == PHASE_RUNNING ? 0 : status_of(state);
	/* The roll stays locked, so that a wait on the task and one on its group end at the same moment. */
	struct roll *roll = group ? group_strike_off(group, task, status) : NULL;

	let_go(task);
	if (done) {
		if (roll)
			roll_unlock(roll);
		done(task, status);
		if (roll)
			roll_lock(roll);
	}
	if (roll)
		group_count_back(group, roll);
}
