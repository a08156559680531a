/* Cancelling marks a task, which alone keeps it from running, and then fetches it if that saves a wait. */
#include "task/cell.h"
#include "task/group.h"
#include "task/strand.h"
#include "task/timers.h"

static bool withdraw(struct quay_task *task, enum phase phase)
{
	if (phase == PHASE_TIMED) {
		timers_withdraw(task);
		return true;
	}
	return task->strand ? strand_withdraw(task->strand, task) : cell_withdraw(task, false);
}

/* A task that the caller must send back is added to `fetched`. */
static int cancel(struct quay_task *task, struct link *fetched)
{
	uint32_t state;

	if (!task_lock(task, &state))
		return -EALREADY;

	enum phase phase = phase_of(state);
	state |= STATE_CANCELLED;
	if (phase == PHASE_RUNNING) {
		struct turn *turn = record_of(task)->turn;

		interrupt_send(worker_interrupt(turn->worker), turn->job_number);
	} else if (phase == PHASE_TIMED && task_needs_worker_to_end(task)) {
		timers_hasten(task, state);
		return 0;
	} else if (!task_needs_worker_to_end(task) && withdraw(task, phase)) {
		list_append(fetched, &record_of(task)->in_line);
		state = in_phase(state, PHASE_LEAVING);
	}
	task_unlock(task, state);
	return phase == PHASE_RUNNING ? -EBUSY : 0;
}

static void send_all_back(struct link *fetched)
{
	for (struct link *link; (link = list_take(fetched));)
		task_send_back(task_in_line(link));
}

int quay_task_cancel(struct quay_task *task)
{
	struct link fetched;

	if (!task)
		return -EINVAL;
	if (is_in_flight(task_state(task)) && task_is_inherited(task))
		return -ECHILD;

	list_init(&fetched);
	int result = cancel(task, &fetched);
	send_all_back(&fetched);
	return result;
}

static bool cancel_member(struct quay_task *task, void *fetched)
{
	cancel(task, fetched);
	return false;
}

int quay_group_cancel(struct quay_group *group)
{
	struct link fetched;
	int error = group_check(group);
	if (error)
		return error;

	list_init(&fetched);
	group_find(group, cancel_member, &fetched);
	send_all_back(&fetched);
	return 0;
}
