/* Waiting for a task or a group. A worker runs what it waits for, if nobody else has begun to. */
#include "task/cell.h"
#include "task/group.h"
#include "task/strand.h"

/* Nobody tells a waiter when a task that was out of its reach comes within it. */
#define LOOK_AGAIN_TIME QUAY_MS(1)

/* A worker's search for something to run. */
struct search {
	struct worker *worker;    /* NULL if the caller may run nothing */
	struct quay_group *group; /* if it waits for one */
	struct quay_task *found;
	uint32_t verdict; /* on a task from a cell, which stays locked */
	uint64_t look_again;
};

static struct search begin_search(struct quay_group *group, uint64_t timeout)
{
	struct worker *worker =
	        current_worker && timeout ? worker_inside(worker_sched(current_worker)) : NULL;

	return (struct search){ .worker = worker, .group = group };
}

static void look_again_at(struct search *search, uint64_t time)
{
	search->look_again = MIN(search->look_again, time);
}

static bool try_to_take(struct quay_task *task, void *arg)
{
	struct search *search = arg;
	struct record *record = record_of(task);
	uint32_t state;

	if (!task_try_lock(task, &state)) {
		if (is_lockable(state))
			look_again_at(search, 0);
		return false;
	}

	bool is_ours = &record->pool->sched == worker_sched(search->worker);
	if (is_ours && phase_of(state) == PHASE_QUEUED) {
		if (task->strand) {
			search->found = strand_borrow(task->strand, task, search->group);
		} else {
			search->verdict = turn_judge(task, search->worker, state);
			if (cell_withdraw(task, turn_will_run(search->verdict)))
				return (search->found = task);
		}
		look_again_at(search, 0);
	} else if (is_ours && phase_of(state) == PHASE_TIMED) {
		/* A cancel or a stop may bring it on sooner, and signals the bench if so. */
		look_again_at(search, state & STATE_CANCELLED ? 0 : record->due);
	} else if (is_ours && record->period) {
		look_again_at(search, time_add(record->due, record->period));
	}
	task_unlock(task, state);
	return search->found;
}

static void run_found(struct search *search)
{
	struct quay_task *task = search->found;

	search->found = NULL;
	if (task->strand)
		strand_run_borrowed(task, search->worker);
	else
		turn_take_nested(task, search->worker, search->verdict);
}

static void sleep_on(const void *object, uint32_t key, const struct search *search, uint64_t deadline)
{
	if (search->look_again != QUAY_FOREVER) {
		uint64_t soonest = deadline_after(LOOK_AGAIN_TIME);

		deadline = MIN(deadline, MAX(search->look_again, soonest));
	}
	worker_wait(bench_of(object), key, deadline);
}

/* Whether one of the caller's own turns has to end first. */
static bool task_is_behind_caller(struct quay_task *task, uint32_t state)
{
	bool needs_strand = task->strand && !(state & STATE_CANCELLED);

	for (const struct turn *turn = current_turn; turn; turn = turn->outer)
		if (turn->task == task || (needs_strand && turn->task && turn->task->strand == task->strand))
			return true;
	return false;
}

static bool group_is_behind_caller(const struct quay_group *group)
{
	for (const struct turn *turn = current_turn; turn; turn = turn->outer)
		if (turn->group == group)
			return true;
	return false;
}

static void sleep_on_task(struct quay_task *task, uint32_t seen, const struct search *search,
                          uint64_t deadline)
{
	uint32_t key = event_arm(bench_of(task));
	uint32_t state;

	if (!task_lock(task, &state))
		return;
	task_unlock(task, state | STATE_AWAITED);
	if (phase_of(state) == phase_of(seen))
		sleep_on(task, key, search, deadline);
}

int quay_task_wait(struct quay_task *task, uint64_t timeout, int *status)
{
	if (!task || task->done)
		return -EINVAL;

	struct search search = begin_search(NULL, timeout);
	uint64_t deadline = deadline_after(timeout);
	unsigned steps = 0;
	uint32_t state;

	while (is_in_flight(state = task_state(task))) {
		if (task_is_inherited(task))
			return -ECHILD;
		if (deadline_has_passed(deadline))
			return -ETIMEDOUT;
		search.look_again = QUAY_FOREVER;
		if (phase_of(state) == PHASE_LEAVING)
			back_off(&steps);
		else if (search.worker && try_to_take(task, &search))
			run_found(&search);
		else if (task_is_behind_caller(task, state))
			return -EDEADLK;
		else
			sleep_on_task(task, state, &search, deadline);
	}
	if (phase_of(state) == PHASE_UNUSED)
		return -EINVAL;
	if (status)
		*status = status_of(state);
	return 0;
}

static bool find_in_group(struct search *search)
{
	search->look_again = QUAY_FOREVER;
	return search->worker && group_find(search->group, try_to_take, search);
}

static void sleep_on_group(struct search *search, uint64_t deadline)
{
	uint32_t key = event_arm(bench_of(search->group));

	if (search->worker)
		group_watch_arrivals(search->group);
	if (find_in_group(search))
		run_found(search);
	else if (!group_is_empty(search->group, true))
		sleep_on(search->group, key, search, deadline);
}

int quay_group_wait(struct quay_group *group, uint64_t timeout, int *status)
{
	int error = group_check(group);
	if (error)
		return error;

	struct search search = begin_search(group, timeout);
	uint64_t deadline = deadline_after(timeout);

	for (;;) {
		bool is_late = deadline_has_passed(deadline);

		if (!is_late && find_in_group(&search))
			run_found(&search);
		else if (group_is_empty(group, false))
			break;
		else if (is_late)
			return -ETIMEDOUT;
		else if (group_is_behind_caller(group))
			return -EDEADLK;
		else
			sleep_on_group(&search, deadline);
	}

	int failure = group_report_status(group);
	if (status)
		*status = failure;
	return 0;
}
