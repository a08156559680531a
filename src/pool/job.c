/* What a running job can ask, and interrupting one from outside. */
#include "pool/pool.h"

struct quay_pool *quay_current_pool(void)
{
	return current_worker ? container_of(current_worker->sched, struct quay_pool, sched) : NULL;
}

int quay_current_thread(void)
{
	return current_worker ? current_worker->id : -1;
}

/* NULL outside a job. */
static struct interrupt *running_job(void)
{
	struct worker *self = current_worker;

	if (!self || !worker_is_in_job(self))
		return NULL;
	/* An abort can miss a job that began just as it looked. */
	if (unlikely(sched_is_aborting(self->sched)) && !interrupt_is_pending(&self->interrupt))
		interrupt_send(&self->interrupt, interrupt_job_number(&self->interrupt));
	return &self->interrupt;
}

bool quay_interrupted(void)
{
	struct interrupt *job = running_job();

	return job && interrupt_is_pending(job);
}

int quay_interrupt_fd(void)
{
	struct interrupt *job = running_job();

	return job ? interrupt_fd(job) : -ESRCH;
}

int quay_sleep(uint64_t time)
{
	struct interrupt *job = running_job();

	if (job)
		return interrupt_sleep(job, deadline_after(time));
	futex_nap(time);
	return 0;
}

int quay_pool_interrupt(struct quay_pool *pool, int thread_id)
{
	int error = thread_id < 0 ? -EINVAL : pool_check(pool);
	if (error)
		return error;

	rcu_read_begin();
	struct roster_view view = roster_view(&pool->sched.roster);
	struct interrupt *target = thread_id < view.count ? &view.workers[thread_id]->interrupt : NULL;
	bool sent = target && interrupt_send(target, interrupt_job_number(target));
	rcu_read_end();
	return sent ? 0 : -ESRCH;
}
