/** @file
 * Groups: waiting for many tasks, and cancelling many. A task joins through quay_task::group, from any
 * thread and on any pool. A group can be used again and again.
 */
#ifndef QUAY_GROUP_H
#define QUAY_GROUP_H

#include <quay/task.h>

/** Creates an empty group. */
QUAY_API QUAY_MUST_CHECK int quay_group_create(struct quay_group **group);

/** Waits until every task of the group has come back and every `done` has returned; otherwise as
 * quay_task_wait(). `status`, unless NULL, receives the first failure or 0. Once a wait has reported a
 * failure, the next task to join clears it. */
QUAY_API int quay_group_wait(struct quay_group *group, uint64_t timeout, int *status);

/** Does quay_task_cancel() to each task that is in the group now. Later ones are not affected. */
QUAY_API int quay_group_cancel(struct quay_group *group);

/** Makes `error` the group's failure unless it has one, and cancels its tasks. Until a wait has reported the
 * failure, each task that joins is accepted and comes back with `-ECANCELED`. So one call ends a whole
 * recursion. `-EINVAL` unless `error` is below 0. */
QUAY_API int quay_group_fail(struct quay_group *group, int error);

/** Frees a group, or gives `-EBUSY` while a wait on it would block or a task follows it. Takes NULL. */
QUAY_API int quay_group_destroy(struct quay_group *group);

#endif
