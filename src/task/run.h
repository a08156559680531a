/* Running tasks: those that the queues bring to a worker, and those that a waiter takes for itself. */
#pragma once

#include "task/finish.h"

/* The jobs that stand in the run queue for a slot and for a strand, and the one for an urgent item. */
void slot_job(void *slot);
void strand_job(void *strand);
void urgent_job(void *item);

/* For an abort that has taken `job` off the queue. True if it was one of those, whose tasks are now dropped.
 */
bool drop_job(struct quay_pool *pool, struct quay_job job);

/* What a waiter waits for: one of the two. */
struct awaited {
	struct quay_task *task;
	struct quay_group *group;
};

/* Inside a job that waits, runs a task that the caller has taken. It gets interrupts of its own. */
void run_nested(struct worker *worker, struct quay_task *task, struct awaited awaited);

/* The same for a strand that the caller has entered, if its oldest task is awaited. It leaves the strand, and
 * says whether it has run one. */
bool run_nested_on_strand(struct worker *worker, struct quay_strand *strand, struct awaited awaited);

/* Interrupts a task that is RUNNING in the flight that `state` names, and has been marked as cancelled. */
void interrupt_task(struct quay_pool *pool, struct quay_task *task, uint64_t state);
