#include "task/group.h"

#include "queue/tail.h"

#include <stdlib.h>

#define for_each_roll(index, in_use)                             \
	for (unsigned index = 0; (in_use) >> (index); (index)++) \
		if ((in_use) >> (index)&1)

static struct roll *roll_at(struct quay_group *group, unsigned index)
{
	return &group->rolls[index].roll;
}

int quay_group_create(struct quay_group **group)
{
	KEEP_ERRNO;

	if (!group)
		return -EINVAL;
	if (!(*group = fork_watch() ? NULL : malloc(sizeof(**group))))
		return -ENOMEM;

	struct quay_group *fresh = *group;
	for (unsigned index = 0; index < GROUP_ROLLS; index++) {
		atomic_init(&fresh->inboxes[index].word, 0);
		*roll_at(fresh, index) = (struct roll){ 0 };
		list_init(&roll_at(fresh, index)->tasks);
	}
	atomic_init(&fresh->joined, 0);
	atomic_init(&fresh->rolls_in_use, 1);
	atomic_init(&fresh->failure, 0);
	fresh->fork_generation = fork_generation();
	return 0;
}

int quay_group_destroy(struct quay_group *group)
{
	if (!group)
		return 0;

	int error = group_check(group);
	if (error || !group_is_empty(group, false))
		return error ? error : -EBUSY;
	free(group);
	return 0;
}

void group_join(struct quay_group *group, struct quay_task *task)
{
	uint32_t joined = atom_load(&group->joined, relaxed);
	uint32_t index = joined / BATCH_JOBS % GROUP_ROLLS;
	int failure = atom_load(&group->failure, relaxed);

	atom_store(&group->joined, joined + 1, relaxed);
	if (unlikely(failure > 0))
		atom_cas(&group->failure, &failure, 0, relaxed, relaxed);
	if (unlikely(!(atom_load(&group->rolls_in_use, seq_cst) & 1u << index)))
		atom_or(&group->rolls_in_use, 1u << index, seq_cst);
	record_of(task)->roll = (uint8_t)index;
	if (unlikely(inbox_push(&group->inboxes[index], &record_of(task)->in_group, false)))
		event_signal(bench_of(group));
}

static void note_failure(struct quay_group *group, int status)
{
	int first = atom_load(&group->failure, relaxed);

	while (first >= 0 && !atom_cas(&group->failure, &first, status, relaxed, relaxed))
		;
}

int group_report_status(struct quay_group *group)
{
	int failure = atom_load(&group->failure, relaxed), seen = failure;

	if (failure < 0)
		atom_cas(&group->failure, &seen, -failure, relaxed, relaxed);
	return -abs(failure);
}

struct roll *group_strike_off(struct quay_group *group, struct quay_task *task, int status)
{
	struct record *record = record_of(task);
	struct roll *roll = roll_at(group, record->roll);

	if (unlikely(status))
		note_failure(group, status);
	roll_lock(roll);
	while (!link_is_listed(&record->in_group))
		inbox_gather(&group->inboxes[record->roll], &roll->tasks);
	list_remove(&record->in_group);
	roll->struck_off++;
	return roll;
}

void group_count_back(struct quay_group *group, struct roll *roll)
{
	roll->back++;

	bool wakes = roll->is_awaited && roll_is_empty(roll);
	if (wakes)
		roll->is_awaited = false;
	roll_unlock(roll);
	/* The waiter armed the bench before it took the latch. */
	if (wakes)
		event_signal(bench_of(group));
}

/* Gives the latch's note, which changes with each task that comes back. It may miss an empty roll. */
static bool looks_empty(struct quay_group *group, unsigned index, uint32_t *note)
{
	/* The inbox first, since tasks move from it to the roll. */
	return inbox_is_empty(&group->inboxes[index]) &&
	       !((*note = latch_note(&roll_at(group, index)->latch)) & (LATCH_HELD | ROLL_OCCUPIED));
}

bool group_find(struct quay_group *group, bool (*visit)(struct quay_task *task, void *arg), void *arg)
{
	uint32_t in_use = atom_load(&group->rolls_in_use, seq_cst);

	for_each_roll (index, in_use) {
		struct roll *roll = roll_at(group, index);
		struct link *link;
		uint32_t note;

		if (looks_empty(group, index, &note))
			continue;
		roll_lock(roll);
		inbox_gather(&group->inboxes[index], &roll->tasks);
		for (link = roll->tasks.previous; link != &roll->tasks; link = link->previous)
			if (visit(task_in_group(link), arg))
				break;
		roll_unlock(roll);
		if (link != &roll->tasks)
			return true;
	}
	return false;
}

/* False at the first roll that has a task out. */
static bool add_notes(struct quay_group *group, uint32_t in_use, bool will_sleep, uint64_t *sum)
{
	for_each_roll (index, in_use) {
		struct roll *roll = roll_at(group, index);
		uint32_t note;

		while (!looks_empty(group, index, &note)) {
			roll_lock(roll);
			bool is_empty = roll_is_empty(roll) && inbox_is_empty(&group->inboxes[index]);
			roll->is_awaited |= will_sleep && !is_empty;
			roll_unlock(roll);
			if (!is_empty)
				return false;
		}
		*sum += note;
	}
	return true;
}

/* A task may add one to a roll that we have passed, and leave before we reach its own; so two passes agree.
 */
bool group_is_empty(struct quay_group *group, bool will_sleep)
{
	for (uint64_t before = UINT64_MAX;;) {
		uint32_t in_use = atom_load(&group->rolls_in_use, seq_cst);
		uint64_t notes = 0;

		if (!add_notes(group, in_use, will_sleep, &notes))
			return false;
		if (notes == before || atom_load(&group->rolls_in_use, seq_cst) == 1)
			return true;
		before = notes;
	}
}

void group_watch_arrivals(struct quay_group *group)
{
	for (unsigned index = 0; index < GROUP_ROLLS; index++)
		inbox_raise_flag(&group->inboxes[index]);
}
