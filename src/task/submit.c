/* All that can fail comes first, so a task that its group, strand or port has heard of is never refused. */
#include "task/submit.h"

#include "os/probe.h"
#include "pool/sampler.h"
#include "pool/submit.h"
#include "task/dead.h"
#include "task/port.h"
#include "task/run.h"
#include "task/strand.h"

/* Reserves a task that is not in flight. `*before` is the state that a refusal must put back. */
static ALWAYS_INLINE int claim(struct quay_pool *pool, struct quay_task *task, uint64_t *before)
{
	_Atomic uint64_t *state = &record_of(task)->state;

	*before = atom_load(state, relaxed);
	if (unlikely(is_in_flight(*before) || (*before & STATE_SUBMITTING)))
		return -EBUSY;
	if (unlikely(!task->run || (task->strand && !strand_belongs_to(task->strand, pool))))
		return -EINVAL;
	return likely(atom_cas(state, before, *before | STATE_SUBMITTING, acquire, relaxed)) ? 0 : -EBUSY;
}

static int refuse(struct quay_task *task, uint64_t before, int error)
{
	atom_store(&record_of(task)->state, before, release);
	return error;
}

/* Tells the task's port of it, and gives the state of its new flight, still without a phase. */
static ALWAYS_INLINE uint64_t accept(struct quay_pool *pool, struct quay_task *task, uint64_t before)
{
	atom_store(&record_of(task)->pool, pool, release);
	if (task->done && task->port)
		port_expect(task->port);
	return ((before >> STATE_FLIGHT_SHIFT) + 1) << STATE_FLIGHT_SHIFT |
	       (uint64_t)(uint8_t)pool->fork_generation << STATE_FORK_SHIFT;
}

/* ---- Queueing ---- */

/*
 * A recursion would fill the queue with dead entries. So when a thread's newest entries are dead, and nothing
 * has been queued behind them, its next tasks go into their slots, oldest first. That overtakes nothing, and
 * needs no wake check. Returns the slot to fill, which is a free one if there is no such.
 */
static ALWAYS_INLINE uint32_t choose_slot(struct submitter *self, struct slot_cursor *cursor)
{
	const struct task_slot *slots = cursor->page->slots;

	if (likely(cursor->lane_position == lane_position(&self->lane) && !lane_is_followed(&self->lane))) {
		while (cursor->top > cursor->base &&
		       atom_load(&slots[cursor->top - 1].word, acquire) == SLOT_EMPTY)
			cursor->top--;
		if (cursor->top == cursor->next || atom_load(&slots[cursor->top].word, acquire) == SLOT_EMPTY)
			return cursor->top;
	}
	return cursor->base = cursor->top = cursor->next;
}

static ALWAYS_INLINE void send(struct quay_pool *pool, struct submitter *self, struct worker *worker,
                               struct sighting filled)
{
	struct slot_cursor *cursor = &desk_of(self)->slots;

	if (cursor->top++ == cursor->next) {
		cursor->next++;
	} else if (likely(atom_cas(&filled.slot->word, &(uint32_t){ SLOT_EMPTY }, filled.word, release,
	                           relaxed))) {
		dead_note(pool, self, -1);
		return;
	} else {
		/* A worker has just reached the entry, so the slot needs another. */
		cursor->base = cursor->top = cursor->next;
	}
	atom_store(&filled.slot->word, filled.word, release);
	prefetch_for_write((char *)filled.slot + SLOT_PREFETCH_BYTES);

	uint32_t ring_tail = self->lane.ring_tail;
	pool_send(&pool->sched, self, worker, (struct quay_job){ slot_job, filled.slot });
	/* The entry has begun a listing, so other jobs may lie between it and our older ones. */
	if (unlikely(self->lane.ring_tail != ring_tail))
		cursor->base = MAX(cursor->base, cursor->next - 1);
	cursor->lane_position = lane_position(&self->lane);
}

/* Tells a waiter where to search from. Where order is exact it must find the oldest, so they form a chain. */
static ALWAYS_INLINE void leave_hint(struct quay_pool *pool, struct quay_group *group, uint32_t index)
{
	uint64_t hint = group_hint(pool, index);

	if (unlikely(pool->sched.queue.ordered)) {
		uint32_t last = hinted_index(pool, atom_swap(&group->hint, hint, acq_rel));

		if (last)
			atom_store(&slot_at(pool_slots(pool), last)->next_in_group, index, release);
	} else if (!atom_load(&group->hint, relaxed)) {
		atom_store(&group->hint, hint, release);
	}
}

static ALWAYS_INLINE struct sighting prepare_slot(struct quay_pool *pool, struct submitter *self,
                                                  struct quay_task *task)
{
	struct slot_cursor *cursor = &desk_of(self)->slots;

	if (unlikely(pool->sched.queue.ordered))
		cursor->version = atom_add(&pool_slots(pool)->last_version, SLOT_VERSION_STEP, relaxed);
	if (task->strand)
		return strand_prepare_slot(cursor, task, 0);

	uint32_t offset = choose_slot(self, cursor);
	return (struct sighting){ slot_describe(cursor, offset, task), cursor->first_index + offset,
		                  (cursor->version += SLOT_VERSION_STEP) | SLOT_FULL };
}

/* Queues an admitted task, which may be gone as soon as its slot is full. */
static ALWAYS_INLINE void queue(struct quay_pool *pool, struct submitter *self, struct worker *worker,
                                struct quay_task *task, uint64_t before)
{
	struct record *record = record_of(task);
	struct quay_group *group = task->group;
	struct quay_strand *strand = task->strand;
	uint64_t deadline = task->deadline, verdict = 0;
	uint64_t state = accept(pool, task, before) | PHASE_QUEUED;
	struct sighting filled = prepare_slot(pool, self, task);

	PROBE(submit, pool, task->run, task);
	if (unlikely(pool->sampler))
		record->weight = sampler_pick(self, &record->due);
	if (group) {
		record->group_epoch = verdict_epoch(verdict = group_join(group));
		atom_store(&filled.slot->group_epoch, (uint16_t)record->group_epoch, relaxed);
		leave_hint(pool, group, filled.index);
	}
	task_set_place(task, slot_place(filled.index, filled.word));
	atom_store(&record->state, state | (verdict & VERDICT_FAILED ? STATE_CANCELLED : 0), release);

	if (!strand)
		send(pool, self, worker, filled);
	else if (strand_push(strand, &desk_of(self)->slots, filled))
		pool_send(&pool->sched, self, worker, (struct quay_job){ strand_job, strand });

	if (unlikely(deadline))
		slots_watch_deadline(pool_slots(pool), &desk_of(self)->slots, deadline);
	if (unlikely(verdict & VERDICT_FAILED))
		task_drop_from_slot(pool, filled, SLOT_CANCELLED);
	else if (unlikely(verdict & VERDICT_WATCHED))
		event_signal(wait_event(group));
}

/* A task that has been claimed. */
struct offer {
	struct quay_task *task;
	uint64_t before;
};

static ALWAYS_INLINE int admit_and_queue(struct quay_pool *pool, struct submitter *self, struct offer offer)
{
	struct sched *sched = &pool->sched;
	struct worker *worker = worker_inside(sched);
	struct slot_cursor *cursor = &desk_of(self)->slots;

	if (unlikely(cursor->next == PAGE_SLOTS && dead_fill_the_queue(pool)) ||
	    (task_needs_worker_to_end(offer.task) && dones_pile_up(pool)) ||
	    unlikely(pool_prepare_send(sched, self) || slots_prepare(pool_slots(pool), cursor)))
		return -ENOMEM;

	int error = admission_admit(&sched->admission, &self->account, 1, worker);
	if (unlikely(error))
		return error;
	account_accept(&self->account);
	queue(pool, self, worker, offer.task, offer.before);
	return 0;
}

static int try_offer(struct quay_pool *pool, struct submitter *self, const void *offer)
{
	return admit_and_queue(pool, self, *(const struct offer *)offer);
}

enum when_full {
	REJECT,
	WAIT,
	NEVER_MIND,
};

static ALWAYS_INLINE int submit(struct quay_pool *pool, struct quay_task *task, enum when_full when_full,
                                uint64_t timeout)
{
	struct offer offer = { .task = task };
	int error = -EINVAL;
	struct submitter *self = likely(pool && task) ? pool_submitter(pool, &error) : NULL;

	if (unlikely(!self || (error = claim(pool, task, &offer.before))))
		return error;
	submitter_enter(self);
	error = when_full == WAIT
	                ? pool_wait_for_room(pool, self, (struct attempt){ try_offer, &offer }, timeout)
	                : admit_and_queue(pool, self, offer);
	if (unlikely(error)) {
		refuse(task, offer.before, error);
		account_reject(&self->account, when_full != NEVER_MIND);
	}
	submitter_leave(self);
	return error;
}

int quay_task_submit(struct quay_pool *pool, struct quay_task *task)
{
	return submit(pool, task, REJECT, 0);
}

int task_offer(struct quay_pool *pool, struct quay_task *task)
{
	return submit(pool, task, NEVER_MIND, 0);
}

int quay_task_submit_wait(struct quay_pool *pool, struct quay_task *task, uint64_t timeout)
{
	return submit(pool, task, WAIT, timeout);
}

/* ---- Scheduling ---- */

/* With the lock of the task's group. */
static void add_timer(struct quay_pool *pool, struct quay_task *task, uint64_t before, uint64_t flags)
{
	struct quay_group *group = task->group;
	uint64_t state = accept(pool, task, before) | STATE_TIMER | flags;

	if (task->strand)
		strand_count_timer(task->strand, 1);
	if (group) {
		uint64_t verdict = group_join_as_timer(group, task);

		state |= verdict & VERDICT_FAILED ? STATE_CANCELLED : 0;
		if (verdict & VERDICT_WATCHED)
			event_signal(wait_event(group));
	}
	timers_add(pool, task, state);
}

static void lock_if_any(struct quay_group *group)
{
	if (group)
		pthread_mutex_lock(&group->lock);
}

static void unlock_if_any(struct quay_group *group)
{
	if (group)
		pthread_mutex_unlock(&group->lock);
}

int quay_task_schedule(struct quay_pool *pool, struct quay_task *task, uint64_t delay, uint64_t period)
{
	KEEP_ERRNO;
	uint64_t before;
	int error = task ? pool_check(pool) : -EINVAL;

	if (error)
		return error;

	/* Reading the clock takes about as long as the miss. */
	prefetch_for_write(&record_of(task)->state);
	uint64_t due = deadline_after(delay);

	if ((error = claim(pool, task, &before)))
		return error;
	if (!timers_enter(pool, false))
		return refuse(task, before, -ESHUTDOWN);

	struct quay_group *group = task->group;
	record_of(task)->due = due;
	/* It shares a line with fields that a worker has read, which a store would have to fetch. */
	if (period)
		record_of(task)->period = period;
	task_set_place(task, PLACE_NONE);
	lock_if_any(group);
	add_timer(pool, task, before, period ? STATE_PERIODIC : 0);
	unlock_if_any(group);
	return 0;
}

int quay_task_submit_after(struct quay_pool *pool, struct quay_task *task, struct quay_group *after)
{
	KEEP_ERRNO;
	uint64_t before;
	int error = task ? pool_check(pool) : -EINVAL;

	if (error || (error = group_check(after)) || (error = claim(pool, task, &before)))
		return error;
	if (task->group == after)
		return refuse(task, before, -EDEADLK);
	if (!timers_enter(pool, worker_inside(&pool->sched)))
		return refuse(task, before, -ESHUTDOWN);

	/* In the order of their addresses, since another task may be following the other way round. */
	struct quay_group *first = (uintptr_t)after < (uintptr_t)task->group ? after : task->group;
	struct quay_group *second = first == after ? task->group : after;
	task_set_place(task, (uintptr_t)after);
	lock_if_any(first);
	lock_if_any(second);
	list_append(&after->followers, &record_of(task)->in_followers);
	add_timer(pool, task, before, STATE_FOLLOWER);
	group_note_follower(after);
	unlock_if_any(second);
	unlock_if_any(first);
	return 0;
}
