/*
 * Cells: what stands for a task in the queue.
 *
 * The queue cannot give a job back, so it holds a cell of the pool's, which points to the task. One atomic
 * step empties the cell, and whoever makes it holds the task: the worker that reaches it, a cancel or a
 * waiter. The last two leave a husk, which keeps the task's place and admission until a worker reaches it.
 *
 * A recursion would fill the queue with husks while its workers are busy. So a worker keeps a trail of the
 * cells that it has queued, and when the newest are husks it puts its next tasks in those, oldest first.
 * That overtakes nothing, and needs neither admission nor a wake check. A cell may be taken and reused at any
 * moment, so the trail's links are only hints, and the mark in a husk confirms them.
 */
#pragma once

#include "pool/slips.h"
#include "pool/submit.h"
#include "task/turn.h"

struct cell {
	_Atomic uint64_t word;
	_Atomic(struct cell *) link;
};

/* Where a task is about to go. */
struct berth {
	struct submitter *submitter;
	struct worker *worker; /* if the submitter is a job of the pool */
	struct cell *cell;
	uint64_t mark;
	bool is_refill;
};

/* Takes over a husk of the worker's, and its admission, if one will do. */
bool cell_reserve_husk(struct berth *berth);

/* Gives a locked task its cell. The submitter must have prepared a slip and reserved room in its lane. */
void cell_assign(struct berth *berth, struct slips *cells, struct quay_task *task);

/* Lets workers at the task, once it is unlocked. */
void cell_publish(struct berth *berth, struct quay_pool *pool, struct slips *cells, struct quay_task *task);

/* Takes a locked task out of its cell, unless a worker has just done so. */
bool cell_withdraw(struct quay_task *task, bool will_run);

/* The job that stands in the queue, and what it does. */
void cell_job(void *cell);
void cell_serve(struct cell *cell, struct quay_pool *pool, struct worker *worker);
