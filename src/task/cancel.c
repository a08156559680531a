/* Cancelling marks a task, which alone keeps it from running. It then takes the task, unless another has. */
#include "task/pools.h"
#include "task/run.h"

/* What a cancel has found, and must see to once it holds no lock. */
struct haul {
	struct quay_pool *pool;
	_Atomic uint32_t *pins; /* on the pool, or NULL if the task was not in flight */
	bool is_withdrawn;
	struct sighting in_slot;
};

static int mark_and_find(struct quay_task *task, struct haul *haul)
{
	uint64_t state = task_state(task);

	for (*haul = (struct haul){ 0 }; !haul->pins;) {
		if (!is_in_flight(state) || phase_of(state) == PHASE_LEAVING)
			return is_in_flight(state) && !(state & (STATE_RAN | STATE_PERIODIC)) ? 0 : -EALREADY;
		haul->pins = pin(PIN_POOL, haul->pool = task_pool(task));
		/* It also shows that the pool was still in use when we pinned it. */
		if (!atom_cas(&record_of(task)->state, &state, state | STATE_CANCELLED, seq_cst, acquire)) {
			unpin(haul->pins);
			haul->pins = NULL;
		}
	}
	/* Pairs with catch_up_on_cancel(). */
	fence_after_rmw();
	if (phase_of(state) == PHASE_RUNNING) {
		interrupt_task(haul->pool, task, state);
		return -EBUSY;
	}
	haul->is_withdrawn = (state & STATE_TIMER) && timers_withdraw(haul->pool, task, state);
	if (!haul->is_withdrawn &&
	    !slot_find(pool_slots(haul->pool), task_place(task, state), &haul->in_slot))
		haul->in_slot.slot = NULL;
	return 0;
}

int quay_task_cancel(struct quay_task *task)
{
	KEEP_ERRNO;
	struct haul haul;

	if (!task)
		return -EINVAL;
	if (is_inherited(task_state(task)))
		return -ECHILD;

	int result = mark_and_find(task, &haul);
	if (haul.is_withdrawn)
		timer_drop(haul.pool, task);
	else if (haul.in_slot.slot)
		task_drop_from_slot(haul.pool, haul.in_slot, SLOT_CANCELLED);
	if (haul.pins)
		unpin(haul.pins);
	return result;
}

/* Those that are in slots are only marked, and left to the search that follows. */
static void cancel_timers(struct quay_group *group)
{
	struct link withdrawn;

	list_init(&withdrawn);
	pthread_mutex_lock(&group->lock);
	for (struct link *link = group->timers.next; link != &group->timers; link = link->next) {
		struct haul haul;

		mark_and_find(task_of(link, in_group), &haul);
		if (haul.is_withdrawn)
			list_append(&withdrawn, &record_of(task_of(link, in_group))->in_line);
		if (haul.pins)
			unpin(haul.pins);
	}
	pthread_mutex_unlock(&group->lock);

	for (struct quay_task *task; (task = task_take_first(&withdrawn));) {
		_Atomic uint32_t *pins = pin(PIN_POOL, task_pool(task));

		timer_drop(task_pool(task), task);
		unpin(pins);
	}
}

/* The members that a cancel is for. The group itself may be gone once the first is back. */
struct members {
	const struct quay_group *group;
	uint32_t last_epoch;
	uint32_t rivals; /* so many epochs before that may have been ended by cancels that are not done yet */
};

/* Of any group, since a cancel cannot touch its own at the end. */
static _Atomic uint32_t cancels_under_way;

static void cancel_in_pool(struct quay_pool *pool, void *arg)
{
	const struct members *members = arg;
	struct sighting seen = { 0 };

	for (uint32_t age = 0; age <= MIN(members->rivals, GROUP_TAGS / 2); age++)
		crew_interrupt(&pool->sched, group_tag(members->group, members->last_epoch - age));
	while (slots_find_member(pool_slots(pool), members->group, seen.index + 1, UINT32_MAX, &seen)) {
		int16_t later = (int16_t)(atom_load(&seen.slot->group_epoch, relaxed) - members->last_epoch);

		if ((seen.word & SLOT_TIMER) || later <= 0)
			task_drop_from_slot(pool, seen, SLOT_CANCELLED);
	}
}

int quay_group_cancel(struct quay_group *group)
{
	KEEP_ERRNO;
	int error = group_check(group);
	if (error)
		return error;

	atom_add(&cancels_under_way, 1, seq_cst);

	struct members members = { .group = group, .last_epoch = group_end_epoch(group) };
	members.rivals = atom_load(&cancels_under_way, seq_cst) - 1;

	bool has_members = !group_is_empty(group);
	if (atom_load(&group->has_had_timers, seq_cst))
		cancel_timers(group);
	if (has_members)
		pools_visit(cancel_in_pool, &members);
	atom_sub(&cancels_under_way, 1, release);
	return 0;
}

int quay_group_fail(struct quay_group *group, int error)
{
	int refusal = error < 0 ? group_check(group) : -EINVAL;
	if (refusal)
		return refusal;

	group_note_failure(group, error, VERDICT_FAILED);
	return quay_group_cancel(group);
}
