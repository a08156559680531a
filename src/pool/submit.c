/* A job's way in: admission, then a spinning worker's mailbox or the queue. */
#include "pool/submit.h"

#include "os/probe.h"
#include "pool/layer.h"
#include "pool/sampler.h"

static NOINLINE int send_sampled(struct quay_pool *pool, struct submitter *self, struct worker *worker,
                                 const struct quay_job *jobs, size_t count)
{
	int error = lane_reserve(&self->lane, &pool->sched.queue.store, count);

	for (size_t i = 0; i < count && !error; i++)
		error = pool_send(&pool->sched, self, worker, sampler_wrap(pool->sampler, self, jobs[i]));
	return error;
}

static int admit_and_queue(struct quay_pool *pool, struct submitter *self, const struct quay_job *jobs,
                           size_t count)
{
	struct sched *sched = &pool->sched;
	struct worker *worker = worker_inside(sched);

	if (self->handed_off)
		idle_prefetch_spinner(&sched->idle);

	int error =
	        admission_admit(&sched->admission, &self->account, (uint32_t)MIN(count, UINT32_MAX), worker);
	if (error)
		return error;

	if (unlikely(pool->sampler))
		error = send_sampled(pool, self, worker, jobs, count);
	else if (count == 1)
		error = pool_send(sched, self, worker, *jobs);
	else
		error = sched_enqueue(sched, self, worker, jobs, count);
	if (error)
		admission_withdraw(&sched->admission, &self->account);
	else
		account_accept(&self->account);
	return error;
}

static int finish_call(struct submitter *self, size_t count, int error)
{
	if (error)
		account_reject(&self->account, count);
	submitter_leave(self);
	return error;
}

static int submit_jobs(struct quay_pool *pool, const struct quay_job *jobs, size_t count)
{
	int error = 0;
	struct submitter *self = pool_submitter(pool, &error);
	if (!self)
		return error;

	submitter_enter(self);
	return finish_call(self, count, admit_and_queue(pool, self, jobs, count));
}

static NOINLINE int submit_one(struct quay_pool *pool, struct quay_job job)
{
	return submit_jobs(pool, &job, 1);
}

static ALWAYS_INLINE bool submit_quickly(struct quay_pool *pool, struct quay_job job)
{
	struct submitter *self = submitter_at_hand(&pool->sched.submitters);

	PROBE(submit, pool, job.fn, job.arg);
	return likely(self) &&
	       (unlikely(pool->sampler) ? sampler_extend(self, job) : submitter_extend(self, job));
}

int quay_submit(struct quay_pool *pool, quay_fn fn, void *arg)
{
	struct quay_job job = { fn, arg };

	if (unlikely(!pool || !fn))
		return -EINVAL;
	return submit_quickly(pool, job) ? 0 : submit_one(pool, job);
}

int quay_submit_batch(struct quay_pool *pool, const struct quay_job *jobs, size_t count)
{
	int error = jobs || count == 0 ? pool_check(pool) : -EINVAL;
	if (error || count == 0)
		return error;

	/* More than the pool could ever hold are refused unread. */
	if (count <= pool->settings.config.max_queued + BITMAP_BITS) {
		for (size_t i = 0; i < count; i++) {
			if (!jobs[i].fn)
				return -EINVAL;
			PROBE(submit, pool, jobs[i].fn, jobs[i].arg);
		}
	}
	return submit_jobs(pool, jobs, count);
}

static int try_job(struct quay_pool *pool, struct submitter *self, const void *job)
{
	return admit_and_queue(pool, self, job, 1);
}

int quay_submit_wait(struct quay_pool *pool, quay_fn fn, void *arg, uint64_t timeout)
{
	struct quay_job job = { fn, arg };
	int error = 0;

	if (unlikely(!pool || !fn))
		return -EINVAL;
	if (submit_quickly(pool, job))
		return 0;

	struct submitter *self = pool_submitter(pool, &error);
	if (!self)
		return error;
	submitter_enter(self);
	return finish_call(self, 1,
	                   pool_wait_for_room(pool, self, (struct attempt){ try_job, &job }, timeout));
}

static int admit_and_hand_over(struct quay_pool *pool, struct submitter *self, enum mail kind,
                               struct quay_job job)
{
	struct sched *sched = &pool->sched;
	struct admission *admission = &sched->admission;

	if (self->handed_off)
		idle_prefetch_spinner(&sched->idle);
	sched_note_try(sched);
	if (!idle_has_ready(&sched->idle)) {
		enum gate gate = admission_gate(admission);

		return gate != GATE_OPEN && gate_is_shut(gate, worker_inside(sched)) ? -ESHUTDOWN : -EBUSY;
	}

	int error = admission_admit(admission, &self->account, 1, worker_inside(sched));
	if (error)
		return error == -EAGAIN ? -EBUSY : error;
	if (unlikely(pool->sampler) && kind == MAIL_JOB)
		job = sampler_wrap(pool->sampler, self, job);
	if (!sched_hand_to_ready(sched, kind, job)) {
		sampler_take_back(self, job);
		admission_withdraw(admission, &self->account);
		return -EBUSY;
	}
	account_accept(&self->account);
	return 0;
}

int pool_try(struct quay_pool *pool, enum mail kind, struct quay_job job)
{
	int error = 0;
	struct submitter *self = pool_submitter(pool, &error);
	if (!self)
		return error;

	submitter_enter(self);
	error = admit_and_hand_over(pool, self, kind, job);
	self->handed_off = !error;
	return finish_call(self, error != -EBUSY, error);
}

int quay_try_execute(struct quay_pool *pool, quay_fn fn, void *arg)
{
	if (unlikely(!pool || !fn))
		return -EINVAL;
	PROBE(submit, pool, fn, arg);
	return pool_try(pool, MAIL_JOB, (struct quay_job){ fn, arg });
}

static int reserve_slips(struct quay_pool *pool, struct desk *desk)
{
	int error = pool->sampler ? slips_reserve_for_submitter(&pool->sampler->slips) : 0;

	if (!error)
		error = task_layer.attach(pool);
	desk->is_attached = !error;
	return error;
}

int quay_pool_attach(struct quay_pool *pool)
{
	KEEP_ERRNO;
	int error = pool_check(pool);
	struct submitter *self = error ? NULL : pool_submitter(pool, &error);
	if (!self)
		return error;

	rcu_attach();
	return desk_of(self)->is_attached ? 0 : reserve_slips(pool, desk_of(self));
}
