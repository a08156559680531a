/* All that can fail comes first, so a task that its group, strand or port has heard of is never refused. */
#include "task/submit.h"

#include "os/probe.h"
#include "pool/sampler.h"
#include "task/cell.h"
#include "task/group.h"
#include "task/layer.h"
#include "task/port.h"
#include "task/strand.h"

/* Locks a task that is not in flight, and gives the state that a refusal must put back. */
static int claim(struct quay_pool *pool, struct quay_task *task, uint32_t *before)
{
	struct record *record = record_of(task);

	*before = atom_load(&record->state, relaxed);
	if (unlikely(is_in_flight(*before)))
		return -EBUSY;
	if (unlikely(!task->run || (task->strand && !strand_belongs_to(task->strand, pool))))
		return -EINVAL;
	atom_store(&record->fork_generation, (uint8_t)pool->fork_generation, relaxed);
	if (unlikely(!atom_cas(&record->state, before, PHASE_QUEUED | STATE_LOCKED, acq_rel, relaxed)))
		return -EBUSY;
	record->pool = pool;
	return 0;
}

/* Writing the same value again would take the line from the worker that read it last. */
static void set_period(struct record *record, uint64_t period)
{
	if (unlikely(record->period != period))
		record->period = period;
}

static ALWAYS_INLINE void enlist(struct quay_task *task)
{
	if (task->strand)
		strand_retain(task->strand);
	if (task->done && task->port)
		port_expect(task->port);
	if (task->group)
		group_join(task->group, task);
}

static ALWAYS_INLINE int admit(struct quay_pool *pool, struct berth *berth, const struct quay_task *task,
                               bool is_timer)
{
	struct sched *sched = &pool->sched;
	struct submitter *self = berth->submitter;

	if (unlikely(pool_prepare_send(sched, self)))
		return -ENOMEM;
	if (!task->strand) {
		if (unlikely(slips_prepare(&pool->layer->cells, &desk_of(self)->next_cell)))
			return -ENOMEM;
		if (berth->worker && !sched_is_aborting(sched) && cell_reserve_husk(berth))
			return 0;
	}

	int error = admission_admit(&sched->admission, &self->account, 1, berth->worker || is_timer);
	if (unlikely(error == -ESHUTDOWN && is_timer))
		error = admission_admit_past_gate(&sched->admission, &self->account);
	if (likely(!error))
		account_accept(&self->account);
	return error;
}

/* Unlocks the task, which may be gone when this returns. */
static ALWAYS_INLINE void publish(struct quay_pool *pool, struct berth *berth, struct quay_task *task,
                                  uint32_t state)
{
	struct quay_strand *strand = task->strand;

	PROBE(submit, pool, task->run, task);
	if (strand) {
		record_of(task)->in_line.next = NULL;
		task_unlock(task, state);
		if (strand_push(strand, task))
			pool_send(&pool->sched, berth->submitter, berth->worker,
			          (struct quay_job){ strand_job, strand });
	} else {
		cell_assign(berth, &pool->layer->cells, task);
		task_unlock(task, state);
		cell_publish(berth, pool, &pool->layer->cells, task);
	}
}

int quay_task_submit(struct quay_pool *pool, struct quay_task *task)
{
	int error = -EINVAL;
	uint32_t before;
	struct submitter *self = likely(pool && task) ? pool_submitter(pool, &error) : NULL;

	if (unlikely(!self || (error = claim(pool, task, &before))))
		return error;

	struct record *record = record_of(task);
	struct berth berth = { .submitter = self, .worker = worker_inside(&pool->sched) };

	submitter_enter(self);
	if (unlikely(error = admit(pool, &berth, task, false))) {
		task_unlock(task, before);
		account_reject(&self->account, 1);
	} else {
		set_period(record, 0);
		record->weight = unlikely(pool->sampler) ? sampler_pick(self, &record->due) : 0;
		enlist(task);
		publish(pool, &berth, task, PHASE_QUEUED);
	}
	submitter_leave(self);
	return error;
}

int task_queue_timer(struct quay_task *task, uint32_t state)
{
	struct record *record = record_of(task);
	struct quay_pool *pool = record->pool;
	int error = 0;
	struct berth berth = { .submitter = pool_submitter(pool, &error),
		               .worker = worker_inside(&pool->sched) };

	if (!berth.submitter || (error = admit(pool, &berth, task, true)))
		return error;

	/* A timer's wait counts from when it was due. */
	uint64_t now;
	record->weight = pool->sampler ? sampler_pick(berth.submitter, &now) : 0;

	const struct quay_group *group = task->group;
	bool wakes_waiters = (state & STATE_CANCELLED) && (group || !task->done);

	publish(pool, &berth, task, in_phase(state, PHASE_QUEUED));
	if (wakes_waiters) {
		/* Pairs with event_arm(): a worker that waits for it means to look only when it was due. */
		full_fence();
		event_signal(bench_of(task));
		event_signal(bench_of(group));
	}
	return 0;
}

int quay_task_schedule(struct quay_pool *pool, struct quay_task *task, uint64_t delay, uint64_t period)
{
	uint32_t before;
	int error = task ? pool_check(pool) : -EINVAL;

	if (error)
		return error;

	/* Reading the clock takes about as long as the miss. */
	prefetch_for_write(&record_of(task)->state);
	uint64_t due = deadline_after(delay);

	if ((error = claim(pool, task, &before)))
		return error;
	if (!timers_enter(pool)) {
		task_unlock(task, before);
		return -ESHUTDOWN;
	}
	record_of(task)->due = due;
	set_period(record_of(task), period);
	enlist(task);
	timers_add(pool, task, PHASE_TIMED);
	return 0;
}
