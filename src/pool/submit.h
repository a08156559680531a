/* The steps of a submit, for layers whose work is admitted at one time and queued at another. */
#pragma once

#include "pool/pool.h"

/* The calling thread's record, or NULL with the reason in `*error`. */
static inline struct submitter *pool_submitter(struct quay_pool *pool, int *error)
{
	struct submitter *self = submitter_at_hand(&pool->sched.submitters);

	if (unlikely(!self) && !(*error = pool_check(pool)) &&
	    !(self = submitter_attach(&pool->sched.submitters)))
		*error = -ENOMEM;
	return self;
}

/* Makes sure that the next pool_send() cannot fail. */
static inline int pool_prepare_send(struct sched *sched, struct submitter *self)
{
	return likely(tail_offset(lane_tail(&self->lane)))
	               ? 0
	               : lane_reserve(&self->lane, &sched->queue.store, 1);
}

/* Sends an admitted job to a spinning worker or to the queue. `worker` is set if the caller is a job of this
 * pool: its own jobs stay with it, unless a thief gets there first. */
static inline int pool_send(struct sched *sched, struct submitter *self, struct worker *worker,
                            struct quay_job job)
{
	uint64_t tail = lane_tail(&self->lane);

	if (!tail_is_between_stretches(tail) && lane_can_extend(&self->lane, tail) &&
	    lane_extend(&self->lane, tail, job, 0))
		return 0;
	if (!worker && sched_hand_off(sched, self, job))
		return 0;
	return sched_enqueue(sched, self, worker, &job, 1);
}

/* One try at submitting `what`, which gives -EAGAIN if the pool is full. */
struct attempt {
	int (*submit)(struct quay_pool *pool, struct submitter *self, const void *what);
	const void *what;
};

/* Tries until there is room. Errors as quay_submit_wait(). */
int pool_wait_for_room(struct quay_pool *pool, struct submitter *self, struct attempt attempt,
                       uint64_t timeout);

/* Gives a job, or a service that stands in for one, to a ready worker. Errors as quay_try_execute(). */
int pool_try(struct quay_pool *pool, enum mail kind, struct quay_job job);
