/* What a running job can ask, and interrupting one from outside. */
#include "pool/pool.h"

struct quay_pool *quay_current_pool(void)
{
	return current_worker ? pool_of(worker_sched(current_worker)) : NULL;
}

int quay_current_thread(void)
{
	return current_worker ? worker_id(current_worker) : -1;
}

/* NULL outside a job. */
static struct interrupt *running_job(void)
{
	struct interrupt *job = current_worker ? worker_interrupt(current_worker) : NULL;

	if (!job || !job_number_is_running(interrupt_job_number(job)))
		return NULL;
	/* An abort can miss a job that began just as it looked. */
	if (unlikely(sched_is_aborting(worker_sched(current_worker))) && !interrupt_is_pending(job))
		interrupt_send(job, interrupt_job_number(job));
	return job;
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

	if (!job) {
		futex_nap(time);
		return 0;
	}
	if (time)
		worker_will_block();

	int result = interrupt_sleep(job, deadline_after(time));
	worker_has_woken();
	return result;
}

void quay_will_block(void)
{
	worker_will_block();
}

int quay_pool_interrupt(struct quay_pool *pool, int thread_id)
{
	int error = thread_id < 0 ? -EINVAL : pool_check(pool);
	if (error)
		return error;

	struct worker *worker = crew_worker(&pool->sched, thread_id);
	struct interrupt *target = worker ? worker_interrupt(worker) : NULL;
	return target && interrupt_send(target, interrupt_job_number(target)) ? 0 : -ESRCH;
}
