#include "task/group.h"

#include "os/clock.h"
#include "task/timers.h"

#include <stdlib.h>

#define FAILURE_MASK UINT64_C(0xffffffff)

THREAD_LOCAL uint64_t creator_id;

int quay_group_create(struct quay_group **group)
{
	static _Atomic uint64_t last_creator_id;
	KEEP_ERRNO;

	if (!group)
		return -EINVAL;
	if (!(*group = fork_watch() ? NULL : malloc(sizeof(**group))))
		return -ENOMEM;

	struct quay_group *fresh = *group;
	atomic_init(&fresh->own_joins, 0);
	atomic_init(&fresh->hint, 0);
	fresh->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	list_init(&fresh->timers);
	list_init(&fresh->followers);
	atomic_init(&fresh->verdict, 0);
	fresh->creator = creator_id ? creator_id : (creator_id = atom_add(&last_creator_id, 1, relaxed) + 1);
	fresh->fork_generation = fork_generation();
	atomic_init(&fresh->has_had_timers, false);
	atomic_init(&fresh->count, 0);
	return 0;
}

bool group_settles(const struct quay_group *group, uint64_t patience)
{
	uint64_t deadline = 0;

	for (unsigned steps = 0;; back_off(&steps)) {
		uint64_t count = atom_load(&group->count, seq_cst);
		uint32_t size = group_size(group, count);

		if (size == 0 || size != count % GROUP_ONE_OUT / GROUP_ONE_LEAVING)
			return size == 0;
		deadline = deadline ? deadline : deadline_after(patience);
		if (deadline_has_passed(deadline))
			return false;
	}
}

/* Taking the lock also waits until the last member has released the followers. */
static bool has_followers(struct quay_group *group)
{
	if (!(atom_load(&group->count, acquire) & GROUP_FOLLOWED))
		return false;
	pthread_mutex_lock(&group->lock);

	bool has_any = !list_is_empty(&group->followers);
	pthread_mutex_unlock(&group->lock);
	return has_any;
}

int quay_group_destroy(struct quay_group *group)
{
	if (!group)
		return 0;

	int error = group_check(group);
	if (error || !(group_is_empty(group) || group_settles(group, QUAY_FOREVER)) || has_followers(group))
		return error ? error : -EBUSY;
	free(group);
	return 0;
}

void group_clear_notices(struct quay_group *group)
{
	uint64_t verdict = atom_load(&group->verdict, relaxed), stale;

	do
		stale = VERDICT_WATCHED | (verdict & VERDICT_REPORTED ? VERDICT_REPORTED | FAILURE_MASK : 0);
	while (!atom_cas(&group->verdict, &verdict, verdict & ~stale, relaxed, relaxed));
}

void group_note_failure(struct quay_group *group, int error, uint64_t flags)
{
	uint64_t verdict = atom_load(&group->verdict, relaxed), next;

	do {
		next = verdict | flags;
		if (!(verdict & FAILURE_MASK) || (verdict & VERDICT_REPORTED))
			next = (next & ~(VERDICT_REPORTED | FAILURE_MASK)) | (uint32_t)error;
	} while (next != verdict && !atom_cas(&group->verdict, &verdict, next, seq_cst, relaxed));
}

int group_report_status(struct quay_group *group)
{
	uint64_t verdict = atom_load(&group->verdict, acquire);

	while ((verdict & FAILURE_MASK) && !(verdict & VERDICT_REPORTED) &&
	       !atom_cas(&group->verdict, &verdict, (verdict & ~VERDICT_FAILED) | VERDICT_REPORTED, acquire,
	                 acquire))
		;
	return (int)(uint32_t)verdict;
}

static void release_followers(struct quay_group *group)
{
	for (struct link *link = group->followers.next, *next; link != &group->followers; link = next) {
		next = link->next;
		timers_release_follower(task_of(link, in_followers));
	}
}

void group_note_follower(struct quay_group *group)
{
	if (group_size(group, atom_or(&group->count, GROUP_FOLLOWED, seq_cst)) == 0)
		release_followers(group);
}

void group_leave(struct quay_group *group, uint32_t members, uint32_t announced)
{
	uint64_t change = members * GROUP_ONE_OUT + announced * GROUP_ONE_LEAVING;
	uint64_t count = atom_load(&group->count, acquire);
	bool is_last, is_locked = false;

	for (;;) {
		is_last = group_size(group, count) == members;
		if (unlikely(is_last && (count & GROUP_FOLLOWED) && !is_locked)) {
			/* Count again under the lock, as a member and its follower may have come meanwhile.
			 */
			pthread_mutex_lock(&group->lock);
			is_locked = true;
			count = atom_load(&group->count, acquire);
		} else if (atom_cas(&group->count, &count, (count - change) & ~(is_last ? GROUP_AWAITED : 0),
		                    seq_cst, acquire)) {
			break;
		}
	}
	/* Pairs with event_arm(), and with those whose tags or counts the caller has changed. */
	fence_after_rmw();

	if (unlikely(is_locked)) {
		if (is_last)
			release_followers(group);
		pthread_mutex_unlock(&group->lock);
	}
	if (is_last && (count & GROUP_AWAITED))
		event_signal(wait_event(group));
}
