/*
 * A strand: a line of admitted tasks, of which the queue knows only that there is one.
 *
 * The inbox's flag says that the strand's one job is queued or running, and the submitter who raises it
 * queues that job. The job runs the oldest task, and queues itself again if there are more. A task that
 * leaves the line another way leaves its admission among the strand's dues, for that job to settle.
 */
#pragma once

#include "task/turn.h"

#include <quay/strand.h>

bool strand_belongs_to(const struct quay_strand *strand, const struct quay_pool *pool);

/* A task that names the strand has been accepted; and it is done with the strand. */
void strand_retain(struct quay_strand *strand);
void strand_release(struct quay_strand *strand);

/* Lock-free. Adds an admitted task; true if the caller must now queue strand_job(). */
bool strand_push(struct quay_strand *strand, struct quay_task *task);

void strand_job(void *strand);
void strand_serve(struct quay_strand *strand, struct worker *worker);

/* Takes a locked task out of line as cancelled, unless its turn has come. */
bool strand_withdraw(struct quay_strand *strand, struct quay_task *task);

/* For a waiter: takes the next task, if no other is running and it is `task` or one of `group`.
 * The caller has locked a task of the strand, and must then call strand_run_borrowed(). */
struct quay_task *strand_borrow(struct quay_strand *strand, const struct quay_task *task,
                                const struct quay_group *group);
void strand_run_borrowed(struct quay_task *task, struct worker *worker);
