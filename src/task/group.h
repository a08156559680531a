/*
 * A group: the tasks that are out, so that a cancel or a waiter can find them.
 *
 * Submitters write only the inboxes, and workers only the rolls. Tasks go to one roll after another, a
 * batch's worth at a time, so workers that are in different batches write different cache lines.
 */
#pragma once

#include "task/record.h"

#include <quay/group.h>

#define GROUP_ROLLS 4

struct roll {
	struct latch latch;
	bool is_awaited;
	uint32_t struck_off, back; /* they differ while a `done` runs */
	struct link tasks;
};

struct quay_group {
	struct inbox inboxes[GROUP_ROLLS]; /* a flag asks the next to join to signal the bench */
	_Atomic uint32_t joined;           /* roughly; it only picks the roll */
	_Atomic uint32_t rolls_in_use;     /* a bit each */
	_Atomic int failure;               /* the first, made positive once a wait has reported it */
	unsigned fork_generation;
	/* Apart by distance, since an aligned allocation costs more than the rest of a fork and join. */
	struct {
		char gap[CACHE_PAIR - sizeof(struct roll)];
		struct roll roll;
	} rolls[GROUP_ROLLS];
};

static inline int group_check(const struct quay_group *group)
{
	return !group ? -EINVAL : group->fork_generation != fork_generation() ? -ECHILD : 0;
}

static inline void roll_lock(struct roll *roll)
{
	latch_lock(&roll->latch);
}

static inline bool roll_is_empty(const struct roll *roll)
{
	return list_is_empty(&roll->tasks) && roll->back == roll->struck_off;
}

/* The latch's note lets others see that the roll is empty without taking it. */
enum {
	ROLL_OCCUPIED = 2,
	ROLL_ONE_BACK = 4
};

static inline void roll_unlock(struct roll *roll)
{
	latch_unlock_with(&roll->latch,
	                  roll->back * ROLL_ONE_BACK | (roll_is_empty(roll) ? 0 : ROLL_OCCUPIED));
}

/* Lock-free. The caller has locked the task. */
void group_join(struct quay_group *group, struct quay_task *task);

/* The two steps of leaving: the first returns the task's roll locked, and the second unlocks it. */
struct roll *group_strike_off(struct quay_group *group, struct quay_task *task, int status);
void group_count_back(struct quay_group *group, struct roll *roll);

/* Calls `visit` for each task, the newest of a roll first, until it returns true. They stay alive meanwhile.
 */
bool group_find(struct quay_group *group, bool (*visit)(struct quay_task *task, void *arg), void *arg);

/* Whether there was a moment with no task out. If not, `will_sleep` has the bench signalled at a change. */
bool group_is_empty(struct quay_group *group, bool will_sleep);

/* Has the bench signalled when a task joins. */
void group_watch_arrivals(struct quay_group *group);

/* For a wait that has ended. */
int group_report_status(struct quay_group *group);
