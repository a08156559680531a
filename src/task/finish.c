/* A task's way back to its owner. */
#include "task/group.h"
#include "task/port.h"
#include "task/strand.h"

void task_finish(struct quay_task *task, uint32_t state)
{
	task_unlock(task, in_phase(state, PHASE_LEAVING));
	task_send_back(task);
}

void task_send_back(struct quay_task *task)
{
	if (task->strand)
		strand_release(task->strand);
	if (task->done && task->port)
		port_post(task->port, task);
	else
		task_give_back(task);
}

/* After this the task may be gone. Returns its status. */
static int let_go(struct quay_task *task)
{
	uint32_t state;

	task_lock(task, &state);
	task_unlock(task, in_phase(state, PHASE_BACK));
	if (unlikely(state & STATE_AWAITED)) {
		/* Pairs with event_arm() in sleep_on_task(). */
		full_fence();
		event_signal(bench_of(task));
	}
	return status_of(state);
}

void task_give_back(struct quay_task *task)
{
	void (*done)(struct quay_task *, int) = task->done;
	struct quay_group *group = task->group;
	/* The roll stays locked, so that a wait on the task and one on its group end at the same moment. */
	struct roll *roll = group ? group_strike_off(group, task) : NULL;
	int status = let_go(task);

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
