/*
 * A group: a count of the tasks that are out, and a verdict on them.
 *
 * It does not list its tasks, so joining and leaving take no lock. Those in slots are found by a search of
 * the slots, and running ones by their workers' tags. One that is between the two sees that the group's epoch
 * has moved on since it joined. Only timers and followers are listed, under a lock.
 */
#pragma once

#include "task/record.h"

#include <pthread.h>
#include <quay/group.h>

/* The count's word: joins by other threads less all that have left in its high half, and these. */
#define GROUP_AWAITED UINT64_C(1)
#define GROUP_FOLLOWED UINT64_C(2)    /* at some time, so the last to leave takes the lock */
#define GROUP_ONE_LEAVING UINT64_C(4) /* members that may be seen to be back, and are about to leave */
#define GROUP_ONE_OUT (UINT64_C(1) << 32)

/* The verdict's word: the first failure in its low half, and these. */
#define VERDICT_REPORTED (UINT64_C(1) << 32) /* the next to join clears the failure */
#define VERDICT_FAILED (UINT64_C(1) << 33)   /* those that join are cancelled */
#define VERDICT_WATCHED (UINT64_C(1) << 34)  /* a waiter would run the next to join */
#define VERDICT_EPOCH_SHIFT 35

/* Its parts are apart by distance, since an aligned allocation costs more than the rest of a fork and join.
 */
struct quay_group {
	_Atomic uint32_t own_joins; /* by its creator, which needs no locked instruction for them */
	_Atomic uint64_t hint;      /* a pool's serial number, and a slot of it from which to search */
	pthread_mutex_t lock;
	struct link timers, followers;
	char gap[CACHE_PAIR / 2];
	_Atomic uint64_t verdict;
	uint64_t creator;
	unsigned fork_generation;
	atomic_bool has_had_timers;
	char other_gap[CACHE_PAIR - 8];
	_Atomic uint64_t count;
};

/* Tells threads apart. 0 until the thread creates a group. */
extern THREAD_LOCAL uint64_t creator_id;

static inline int group_check(const struct quay_group *group)
{
	return !group ? -EINVAL : group->fork_generation != fork_generation() ? -ECHILD : 0;
}

static inline uint32_t verdict_epoch(uint64_t verdict)
{
	return (uint32_t)(verdict >> VERDICT_EPOCH_SHIFT);
}

static inline uint32_t group_epoch(const struct quay_group *group)
{
	return verdict_epoch(atom_load(&group->verdict, seq_cst));
}

/* How many tasks were out when `count` was read, or more. */
static inline uint32_t group_size(const struct quay_group *group, uint64_t count)
{
	return (uint32_t)(count / GROUP_ONE_OUT) + atom_load(&group->own_joins, relaxed);
}

static inline bool group_is_empty(const struct quay_group *group)
{
	return group_size(group, atom_load(&group->count, seq_cst)) == 0;
}

/* The same, but it gives members that are known to be back a moment to leave. */
bool group_settles(const struct quay_group *group, uint64_t patience);

/* The task's group, if a waiter would run the task. */
static inline const struct quay_group *watched_group(const struct quay_task *task)
{
	return task->group && (atom_load(&task->group->verdict, seq_cst) & VERDICT_WATCHED) ? task->group
	                                                                                    : NULL;
}

void group_clear_notices(struct quay_group *group);

/* Returns the verdict that the task joins under. If that was watched, signal the group once the task is
 * queued. */
static inline uint64_t group_join(struct quay_group *group)
{
	uint64_t verdict = atom_load(&group->verdict, acquire);

	if (unlikely(verdict & (VERDICT_REPORTED | VERDICT_WATCHED)))
		group_clear_notices(group);
	if (likely(group->creator == creator_id))
		atom_store(&group->own_joins, atom_load(&group->own_joins, relaxed) + 1, relaxed);
	else
		atom_add(&group->count, GROUP_ONE_OUT, relaxed);
	return verdict;
}

/* The same, with the lock. */
static inline uint64_t group_join_as_timer(struct quay_group *group, struct quay_task *task)
{
	list_append(&group->timers, &record_of(task)->in_group);
	/* Pairs with quay_group_fail(): it looks at the list, or we see the failure. */
	if (!atom_load(&group->has_had_timers, relaxed)) {
		atom_store(&group->has_had_timers, true, relaxed);
		full_fence();
	}
	return group_join(group);
}

/* Comes before members without `done` are seen to be back, so that the group is never seen busy after them.
 */
static inline void group_begin_leaving(struct quay_group *group, uint32_t members)
{
	atom_add(&group->count, members * GROUP_ONE_LEAVING, relaxed);
}

/* `announced` of the `members` have begun to leave. The group may be gone afterwards. It is a full fence. */
void group_leave(struct quay_group *group, uint32_t members, uint32_t announced);

/* Makes `error` the failure unless there is one, and adds `flags` to the verdict. */
void group_note_failure(struct quay_group *group, int error, uint64_t flags);

/* Tasks that have joined and not yet started will not start. Returns the epoch that has ended. */
static inline uint32_t group_end_epoch(struct quay_group *group)
{
	uint64_t verdict = atom_add(&group->verdict, UINT64_C(1) << VERDICT_EPOCH_SHIFT, seq_cst);

	/* Pairs with catch_up_on_cancel() and group_join_as_timer(). */
	fence_after_rmw();
	return verdict_epoch(verdict);
}

#define GROUP_TAGS CACHE_PAIR

/* What a worker shows while it runs a member that joined in `epoch`: an address within the group. */
static inline const void *group_tag(const struct quay_group *group, uint32_t epoch)
{
	return (const char *)group + epoch % GROUP_TAGS;
}

/* For a wait that has ended. */
int group_report_status(struct quay_group *group);

/* With the lock, for a follower that is on its list and with the timers: releases it if the group is empty.
 */
void group_note_follower(struct quay_group *group);
