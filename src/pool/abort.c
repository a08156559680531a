#include "pool/abort.h"

#include "pool/layer.h"
#include "pool/pool.h"
#include "pool/sampler.h"
#include "sync/wait_table.h"

/* False if the pool is being aborted already, or has nothing left to run. */
static bool order_abort(struct sched *sched, bool pause)
{
	struct headcount seen = sched_headcount(sched);

	for (struct headcount next; seen.order == ORDER_NONE;) {
		next = seen;
		next.order = ORDER_ABORT;
		next.pauses += pause;
		if (atom_cas(&sched->headcount, &seen, next, seq_cst, seq_cst))
			return true;
	}
	return false;
}

bool abort_begin(struct quay_pool *pool)
{
	struct sched *sched = &pool->sched;
	/* Without the pause, interrupted workers would race us for the queue. */
	bool cancels = pool->settings.config.on_cancel;

	admission_set_gate(&sched->admission, GATE_CLOSED);
	if (!order_abort(sched, cancels))
		return false;
	crew_interrupt(sched, CREW_ALL);
	pool->abort = (struct abort){ cancels, pthread_self() };
	return cancels;
}

/* A sweep that began before the abort may have jobs in hand. */
static bool take_job(struct sched *sched, struct taker *canceller, struct quay_job *job)
{
	for (unsigned steps = 0;; back_off(&steps)) {
		bool is_sweeping = atom_load(&sched->queue.is_sweeping, seq_cst);

		if (run_queue_take(&sched->queue, canceller, job))
			return true;
		if (!is_sweeping)
			return false;
	}
}

void abort_cancel_queued(struct quay_pool *pool)
{
	const struct quay_config *config = &pool->settings.config;
	struct sched *sched = &pool->sched;
	struct taker canceller = { 0 };

	control_unlock(&pool->control);
	for (struct quay_job job; take_job(sched, &canceller, &job);) {
		if (task_layer.drop(pool, job))
			continue;
		config->on_cancel(sampler_unwrap(job), config->user);
		admission_cancel(&sched->admission, 1);
	}
	sched_resume(sched);
	control_lock(&pool->control);
	pool->abort.cancelling = false;
	control_notify(&pool->control);
}
