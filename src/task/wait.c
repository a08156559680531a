/*
 * Waiting for a task or a group.
 *
 * A job that waits with no timeout runs the tasks that it waits for, if nobody else has begun to, and no
 * others. It is told when one comes within reach, but that can race with its search. So it also looks again
 * by itself, after naps that double.
 */
#include "task/dead.h"
#include "task/run.h"
#include "task/strand.h"

#define FIRST_NAP QUAY_MS(1)

/* About what it costs to sleep, be woken, and have another worker fill in meanwhile. */
#define SPIN_TIME QUAY_US(20)

/* A waiter leaves tasks to other threads once it is down to this part of its stack. With no other thread to
 * be had, it goes on down to MIN_STACK_LEFT. */
#define STACK_PART_KEPT 4
#define MIN_STACK_LEFT (24 * 1024)

/* A chain of hints may run in a circle. */
#define MAX_CHAIN_STEPS 256

struct wait {
	struct awaited awaited;
	struct worker *worker;  /* if the caller is a job */
	struct quay_pool *pool; /* that worker's */
	bool runs_tasks, has_slept;
	bool is_stuck; /* only the caller could run a task that it waits for, and it cannot */
	uint64_t deadline, nap, spin_until;
	struct sighting last; /* where the search of a group has got to */
};

static ALWAYS_INLINE void begin_wait(struct wait *wait, struct awaited awaited, uint64_t timeout)
{
	wait->awaited = awaited;
	wait->worker = worker_in_job();
	wait->pool = wait->worker ? pool_of(worker_sched(wait->worker)) : NULL;
	wait->runs_tasks = wait->worker && timeout == QUAY_FOREVER;
	wait->has_slept = wait->is_stuck = false;
	wait->deadline = deadline_after(timeout);
	wait->nap = FIRST_NAP;
	wait->spin_until = 0;
	wait->last = (struct sighting){ 0 };
}

/* ---- Running what is awaited ---- */

static NOINLINE bool must_use_short_stack(struct wait *wait, size_t left)
{
	struct sched *sched = &wait->pool->sched;

	if (sched_has_thread_to_spare(sched))
		return false;
	wait->is_stuck =
	        left < MIN_STACK_LEFT &&
	        atom_load(&wait->pool->layer->waiters_asleep, relaxed) + 1 >= sched_unleased_threads(sched);
	return left >= MIN_STACK_LEFT;
}

/* Ask only when there is a task to run. */
static ALWAYS_INLINE bool may_run(struct wait *wait)
{
	if (!wait->runs_tasks)
		return false;

	const struct worker_view *view = worker_view(wait->worker);
	uintptr_t limit = atom_load(&view->stack_limit, relaxed);
	/* The manager has yet to tell a new worker. */
	if (unlikely(!limit))
		limit = thread_stack_limit(pthread_self());

	size_t left = (uintptr_t)__builtin_frame_address(0) - limit;
	return likely(left >= MAX((view->stack_top - limit) / STACK_PART_KEPT, MIN_STACK_LEFT)) ||
	       must_use_short_stack(wait, left);
}

static bool caller_is_on(const struct quay_strand *strand)
{
	for (const struct frame *frame = current_frame; frame; frame = frame->outer)
		if (frame->strand == strand)
			return true;
	return false;
}

/* The strand goes ahead of the backlog if the caller cannot serve itself. */
static NOINLINE bool reach_on_strand(struct wait *wait, struct sighting seen)
{
	struct quay_strand *strand = slot_strand(pool_slots(wait->pool), seen.index);
	_Atomic uint32_t *pins = pin(PIN_STRAND, strand);
	bool has_entered = false;

	if (atom_load(&seen.slot->word, seq_cst) == seen.word) {
		if (caller_is_on(strand))
			wait->is_stuck = true;
		else if (!(has_entered = may_run(wait) && strand_enter(strand, STRAND_NO_ENTRY)))
			strand_promote(strand);
	}
	unpin(pins);
	return has_entered && run_nested_on_strand(wait->worker, strand, wait->awaited);
}

/* True if it has run a task. */
static ALWAYS_INLINE bool reach(struct wait *wait, struct sighting seen)
{
	if (seen.word & SLOT_ON_STRAND)
		return reach_on_strand(wait, seen);

	struct quay_task *task = may_run(wait) ? slot_take(seen.slot, seen.word, SLOT_EMPTY) : NULL;
	if (!task)
		return false;
	dead_note(wait->pool, submitter_at_hand(&wait->pool->sched.submitters), 1);
	run_nested(wait->worker, task, wait->awaited);
	return true;
}

static NOINLINE bool reach_ready_timer(struct wait *wait)
{
	struct quay_task *task = NULL;

	/* To find a member takes a walk under the timers' lock, so that is left for when it is needed. */
	if ((wait->awaited.task || !sched_has_thread_to_spare(&wait->pool->sched)) && may_run(wait))
		task = timers_take_awaited(wait->pool, wait->awaited.task, wait->awaited.group);
	if (task)
		run_nested(wait->worker, task, wait->awaited);
	return task;
}

static bool is_done_of_member(struct urgent_item *item, const void *group)
{
	return item->kind == URGENT_DONE && task_of(item, urgent)->group == group;
}

/* The `done` of a dropped member, if no other thread could call it. */
static NOINLINE bool reach_done(struct wait *wait)
{
	struct sched *sched = &wait->pool->sched;
	struct urgent_item *item = NULL;

	if (sched_headcount(sched).urgent && !sched_has_thread_to_spare(sched) && may_run(wait))
		item = sched_take_urgent(sched,
		                         (struct urgent_filter){ is_done_of_member, wait->awaited.group });
	if (item)
		run_nested(wait->worker, task_of(item, urgent), wait->awaited);
	return item;
}

/* ---- Sleeping ---- */

/* True while it is worth looking again at once. */
static bool spin(struct wait *wait)
{
	if (!wait->worker || !idle_spinners_allowed(&wait->pool->sched.idle))
		return false;

	uint64_t now = clock_now();
	if (!wait->spin_until)
		wait->spin_until = now + SPIN_TIME;
	cpu_relax();
	return now < MIN(wait->spin_until, wait->deadline);
}

static void sleep_on(struct wait *wait, struct event *event, uint32_t key)
{
	uint64_t deadline = wait->worker ? MIN(wait->deadline, deadline_after(wait->nap)) : wait->deadline;

	if (wait->runs_tasks)
		atom_add(&wait->pool->layer->waiters_asleep, 1, relaxed);
	wait->nap = worker_wait(event, key, deadline) ? FIRST_NAP : time_add(wait->nap, wait->nap);
	if (wait->runs_tasks)
		atom_sub(&wait->pool->layer->waiters_asleep, 1, relaxed);
}

/* ---- A task ---- */

static bool caller_is_in(const struct quay_group *group)
{
	for (const struct frame *frame = current_frame; group && frame; frame = frame->outer) {
		if (frame->group == group && (frame->task || frame->to_leave))
			return true;
		for (struct link *link = frame->later ? frame->later->next : NULL; link != frame->later;
		     link = link->next)
			if (task_of(link, in_line)->group == group)
				return true;
	}
	return false;
}

/* Whether one of the caller's own frames has to end first. */
static bool is_behind_caller(struct quay_task *task, uint64_t state)
{
	for (const struct frame *frame = current_frame; frame; frame = frame->outer)
		if (frame->task == task)
			return true;
	if ((state & STATE_CANCELLED) || phase_of(state) > PHASE_QUEUED)
		return false;
	return (task->strand && caller_is_on(task->strand)) ||
	       ((state & STATE_FOLLOWER) && caller_is_in((void *)(uintptr_t)task_place(task, state)));
}

static ALWAYS_INLINE bool reach_task(struct wait *wait, struct quay_task *task, uint64_t state)
{
	struct sighting seen;

	if (!wait->worker || phase_of(state) != PHASE_QUEUED || task_pool(task) != wait->pool)
		return false;

	uint64_t place = task_place(task, state);
	return slot_find(pool_slots(wait->pool), place, &seen)
	               ? reach(wait, seen)
	               : place == PLACE_READY && reach_ready_timer(wait);
}

static NOINLINE int await_task(struct wait *wait, struct quay_task *task, uint64_t state)
{
	if (is_inherited(state))
		return -ECHILD;
	if (deadline_has_passed(wait->deadline))
		return -ETIMEDOUT;
	if (wait->is_stuck || is_behind_caller(task, state))
		return -EDEADLK;
	while (phase_of(state) != PHASE_TIMED && task_state(task) == state && spin(wait))
		if (task->strand)
			return 0;

	uint32_t key = event_arm(wait_event(task));
	if (atom_cas(&record_of(task)->state, &state, state | STATE_AWAITED, seq_cst, relaxed) &&
	    !(task->strand && reach_task(wait, task, state)))
		sleep_on(wait, wait_event(task), key);
	return 0;
}

int quay_task_wait(struct quay_task *task, uint64_t timeout, int *status)
{
	struct wait wait;
	uint64_t state;

	if (!task || task->done)
		return -EINVAL;
	begin_wait(&wait, (struct awaited){ .task = task }, timeout);
	while (is_in_flight(state = task_state(task))) {
		int error = timeout && reach_task(&wait, task, state) ? 0 : await_task(&wait, task, state);

		if (error)
			return error;
	}
	if (phase_of(state) == PHASE_UNUSED)
		return -EINVAL;
	if (status)
		*status = status_of(state);
	return 0;
}

/* ---- A group ---- */

static bool find_member(struct wait *wait, uint32_t from, uint32_t end, struct sighting *seen)
{
	return slots_find_member(pool_slots(wait->pool), wait->awaited.group, from, end, seen);
}

/* A strand's tasks come in runs, and one try does for them all. */
static bool reach_unless_tried(struct wait *wait, struct sighting seen, const struct quay_strand **tried)
{
	const struct quay_strand *strand =
	        seen.word & SLOT_ON_STRAND ? slot_strand(pool_slots(wait->pool), seen.index) : NULL;

	if (strand && strand == *tried)
		return false;
	*tried = strand;
	return reach(wait, seen);
}

/* One lap of the slots from where the last search ended, so that all the searches of a wait take linear time.
 */
static NOINLINE bool reach_any_member(struct wait *wait)
{
	const struct quay_strand *tried = NULL;
	uint32_t start = wait->last.index, from = start, end = UINT32_MAX;
	struct sighting seen;

	for (int half = 0; half < 2; half++, from = 0, end = start) {
		for (; find_member(wait, from, end, &seen); from = seen.index + 1) {
			wait->last.index = seen.index + 1;
			if (reach_unless_tried(wait, seen, &tried))
				return true;
		}
	}
	wait->last.index = start;
	return false;
}

/* The next member is usually in the next slot. */
static ALWAYS_INLINE bool reach_next_member(struct wait *wait)
{
	if (!wait->last.index || wait->last.index % PAGE_STRIDE >= PAGE_SLOTS)
		return false;

	struct sighting seen = slot_sight(pool_slots(wait->pool), wait->last.index);
	if ((seen.word & (SLOT_FULL | SLOT_ON_STRAND)) != SLOT_FULL ||
	    atom_load(&seen.slot->group, relaxed) != wait->awaited.group)
		return false;
	wait->last.index++;
	return reach(wait, seen);
}

/* The member after the last that this wait has run, if the chain is whole. */
static bool follow_chain(struct wait *wait)
{
	for (int steps = MAX_CHAIN_STEPS; wait->last.slot && steps; steps--) {
		struct sighting next = slot_sight(pool_slots(wait->pool),
		                                  atom_load(&wait->last.slot->next_in_group, acquire));

		if (!next.index || atom_load(&next.slot->group, relaxed) != wait->awaited.group)
			return false;
		if (next.word & SLOT_FULL) {
			bool is_next = slot_is_newer(next.word, wait->last.word);

			wait->last = next;
			return is_next;
		}
		wait->last.slot = next.slot;
	}
	return false;
}

static NOINLINE bool reach_oldest_member(struct wait *wait)
{
	const struct quay_strand *tried = NULL;
	struct sighting seen = { 0 };

	if (follow_chain(wait) && reach(wait, wait->last))
		return true;
	for (wait->last = seen; find_member(wait, seen.index + 1, UINT32_MAX, &seen);)
		if (!(seen.word & SLOT_ON_STRAND) &&
		    (!wait->last.slot || slot_is_newer(wait->last.word, seen.word)))
			wait->last = seen;
	if (wait->last.slot && reach(wait, wait->last))
		return true;
	for (seen.index = 0; find_member(wait, seen.index + 1, UINT32_MAX, &seen);) {
		if ((seen.word & SLOT_ON_STRAND) && reach_unless_tried(wait, seen, &tried)) {
			wait->last = seen;
			return true;
		}
	}
	return false;
}

static ALWAYS_INLINE bool reach_member(struct wait *wait)
{
	if (!wait->worker)
		return false;
	return (unlikely(wait->pool->sched.queue.ordered)
	                ? reach_oldest_member(wait)
	                : reach_next_member(wait) || reach_any_member(wait)) ||
	       (atom_load(&wait->awaited.group->has_had_timers, relaxed) && reach_ready_timer(wait)) ||
	       reach_done(wait);
}

static bool has_timer_behind_caller(struct quay_group *group)
{
	bool has_one = false;

	if (!current_frame || !atom_load(&group->has_had_timers, relaxed))
		return false;
	pthread_mutex_lock(&group->lock);
	for (struct link *link = group->timers.next; !has_one && link != &group->timers; link = link->next)
		has_one = is_behind_caller(task_of(link, in_group), task_state(task_of(link, in_group)));
	pthread_mutex_unlock(&group->lock);
	return has_one;
}

static NOINLINE int await_group(struct wait *wait, struct quay_group *group)
{
	if (deadline_has_passed(wait->deadline))
		return group_settles(group, FIRST_NAP) ? 0 : -ETIMEDOUT;
	if (wait->is_stuck || caller_is_in(group) || (!wait->has_slept && has_timer_behind_caller(group)))
		return -EDEADLK;
	while (!group_is_empty(group) && spin(wait))
		;

	uint32_t key = event_arm(wait_event(group));
	if (group_size(group, atom_or(&group->count, GROUP_AWAITED, seq_cst)) == 0)
		return 0;
	if (wait->runs_tasks)
		atom_or(&group->verdict, VERDICT_WATCHED, seq_cst);
	wait->has_slept = true;
	if (!reach_member(wait))
		sleep_on(wait, wait_event(group), key);
	return 0;
}

int quay_group_wait(struct quay_group *group, uint64_t timeout, int *status)
{
	struct wait wait;
	int error = group_check(group);
	if (error)
		return error;

	begin_wait(&wait, (struct awaited){ .group = group }, timeout);
	if (wait.runs_tasks && likely(!wait.pool->sched.queue.ordered)) {
		wait.last.index = hinted_index(wait.pool, atom_load(&group->hint, acquire));
		atom_store(&group->hint, 0, relaxed);
	}
	while (!group_is_empty(group))
		if (!(timeout && reach_member(&wait)) && (error = await_group(&wait, group)))
			return error;

	int failure = group_report_status(group);
	if (status)
		*status = failure;
	return 0;
}
