/** @file
 * Strands: order without a lock. A task joins through quay_task::strand.
 *
 * A strand's tasks run one at a time, in the order submitted, and each sees what the one before wrote. A
 * `done` that a worker calls is part of its task's turn. The backlog counts against `max_queued`.
 */
#ifndef QUAY_STRAND_H
#define QUAY_STRAND_H

#include <quay/task.h>

/** Creates a strand for tasks of `pool`. It takes 128 bytes, and no thread. */
QUAY_API QUAY_MUST_CHECK int quay_strand_create(struct quay_pool *pool, struct quay_strand **strand);

/** Frees a strand, or gives `-EBUSY` while one of its tasks is scheduled, queued or in `run`. The last
 * task's `done` may call it, and it may come after the pool's destroy. Takes NULL. */
QUAY_API int quay_strand_destroy(struct quay_strand *strand);

#endif
