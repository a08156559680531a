#include "task/finish.h"

#include "task/dead.h"
#include "task/port.h"
#include "task/strand.h"

THREAD_LOCAL struct frame *current_frame;

static void unlist(struct quay_group *group, struct link *link)
{
	pthread_mutex_lock(&group->lock);
	list_remove(link);
	pthread_mutex_unlock(&group->lock);
}

void timer_unlist(struct quay_task *task)
{
	if (task->group)
		unlist(task->group, &record_of(task)->in_group);
	if (task->strand)
		strand_count_timer(task->strand, -1);
}

void task_drop(struct quay_pool *pool, struct quay_task *task)
{
	struct quay_group *group = task->group;
	uint64_t state = task_state(task);

	if (task_needs_worker_to_end(task)) {
		const struct quay_group *watched = watched_group(task);

		record_of(task)->urgent.kind = URGENT_DONE;
		sched_push_urgent(&pool->sched, &record_of(task)->urgent, HASTE_NONE);
		if (watched)
			event_signal(wait_event(watched));
		return;
	}
	if (state & STATE_TIMER)
		timer_unlist(task);
	if (group)
		group_note_failure(group, status_of(state), 0);
	if (task->done) {
		port_post(task->port, task);
	} else if (group) {
		group_begin_leaving(group, 1);
		task_let_go(task, state);
		group_leave(group, 1, 1);
	} else {
		task_let_go(task, state);
	}
	admission_end_exempt(&pool->sched.admission);
}

void timer_drop(struct quay_pool *pool, struct quay_task *task)
{
	struct record *record = record_of(task);

	atom_add(&pool->timer_counts.cancelled, 1, release);
	if (task_state(task) & STATE_FOLLOWER)
		unlist((struct quay_group *)(uintptr_t)atom_load(&record->place, relaxed),
		       &record->in_followers);
	if (task->strand && task_needs_worker_to_end(task))
		timers_send_to_strand(pool, task);
	else
		task_drop(pool, task);
}

uint64_t tend_timers(struct quay_pool *pool, uint64_t now, bool stopping)
{
	struct link withdrawn;

	list_init(&withdrawn);

	uint64_t next = timers_tend(pool, now, stopping, &withdrawn);
	/* A stop must look again, since a timer may have been sent to its strand. */
	if (stopping && !list_is_empty(&withdrawn))
		next = now;
	for (struct quay_task *task; (task = task_take_first(&withdrawn));)
		timer_drop(pool, task);
	return next;
}

/* Its `done` keeps its turn, so the strand goes ahead of the backlog in its place. */
static struct quay_task *drop_in_place(struct quay_pool *pool, struct sighting seen, uint32_t why)
{
	struct quay_strand *strand = slot_strand(pool_slots(pool), seen.index);
	_Atomic uint32_t *pins = pin(PIN_STRAND, strand);
	struct quay_task *task = slot_take(seen.slot, seen.word, seen.word | why);

	if (task)
		strand_promote(strand);
	unpin(pins);
	return task;
}

void task_drop_from_slot(struct quay_pool *pool, struct sighting seen, uint32_t why)
{
	struct admission *admission = &pool->sched.admission;
	bool is_timer = seen.word & SLOT_TIMER, stays = seen.word & SLOT_KEEPS_TURN;

	if (seen.word & SLOT_DROPPED)
		return;
	/* So that the pool never looks quiet between giving the room back and giving the task back. */
	if (!is_timer)
		admission_begin_exempt(admission);

	struct quay_task *task =
	        stays ? drop_in_place(pool, seen, why) : slot_take(seen.slot, seen.word, SLOT_EMPTY);
	if (!task) {
		if (!is_timer)
			admission_end_exempt(admission);
		return;
	}
	if (is_timer)
		atom_add(&pool->timer_counts.cancelled, 1, release);
	else
		admission_cancel(admission, 1);
	if (unlikely(dones_are_too_many(pool)))
		atom_store(&pool->layer->dones_may_pile_up, true, relaxed);
	if (!stays) {
		task_move(task, PHASE_LEAVING, why == SLOT_SHED ? STATE_SHED : STATE_CANCELLED);
		if (task->strand)
			strand_note_dropped(task->strand);
		task_drop(pool, task);
	}
	dead_note(pool, submitter_at_hand(&pool->sched.submitters), 1);
}

/* ---- Through a port ---- */

/* The tasks of one dispatch. */
struct dispatch {
	struct frame frame;
	struct quay_port *port;
	struct link tasks;
	int count; /* of those whose `done` has been called */
};

/* Also runs if a `done` calls pthread_exit(), and then the rest wait for the next dispatch. */
static void end_dispatch(void *arg)
{
	struct dispatch *dispatch = arg;

	current_frame = dispatch->frame.outer;
	frame_leave_group(&dispatch->frame);
	if (!list_is_empty(&dispatch->tasks))
		port_note_back(dispatch->port, dispatch->count);
	for (struct quay_task *task; (task = task_take_first(&dispatch->tasks));)
		port_post(dispatch->port, task);
}

static NOINLINE void call_each_done(struct dispatch *dispatch)
{
	struct frame *frame = &dispatch->frame;

	for (struct quay_task *task; (task = task_take_first(&dispatch->tasks));) {
		dispatch->count++;
		/* All at once, and in time for the last `done` to destroy the port. */
		if (list_is_empty(&dispatch->tasks))
			port_note_back(dispatch->port, dispatch->count);
		if (task->group != frame->group)
			frame_leave_group(frame);
		frame->group = task->group;
		frame->to_leave += task->group != NULL;
		task_call_done(task, task_state(task));
	}
}

int quay_port_dispatch(struct quay_port *port)
{
	KEEP_ERRNO;
	struct dispatch dispatch = { .frame.outer = current_frame, .port = port };
	int error = port_take_finished(port, &dispatch.tasks);
	if (error)
		return error;

	dispatch.frame.later = &dispatch.tasks;
	current_frame = &dispatch.frame;
	pthread_cleanup_push(end_dispatch, &dispatch);
	call_each_done(&dispatch);
	pthread_cleanup_pop(true);
	return dispatch.count;
}
