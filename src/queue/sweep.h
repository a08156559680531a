/*
 * Sweeping dead entries out of the queue.
 *
 * A task that is taken back leaves its entry behind, and its room goes to another. Workers skip such entries,
 * but they may all be stuck. A sweep takes every entry in order, and puts the live ones on the front ring,
 * which workers empty before the main one. So the queue's memory follows what is alive.
 */
#pragma once

#include "queue/run_queue.h"

/* `drop` says whether it has disposed of an entry. One caller at a time, with the workers paused. */
void run_queue_sweep(struct run_queue *queue, bool (*drop)(struct quay_job entry));
