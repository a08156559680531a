/* The manager's lookout for jobs that run too long. It calls on_stall for them. */
#include "sched/internal.h"
#include "sched/manager.h"

/* A stall is reported at most half the timeout late. */
#define CHECKS_PER_TIMEOUT 4
#define MIN_CHECK_INTERVAL QUAY_US(500)

/* False if the worker is where it was last seen. */
static bool check_worker(struct worker *worker, const struct quay_config *config, uint64_t now)
{
	struct quay_job job;
	uint64_t job_number = worker_read_job(worker, &job);

	if (job_number != worker->stall_job) {
		worker->stall_job = job_number;
		worker->stall_since = now;
		worker->stall_is_reported = false;
		return true;
	}
	if (job.fn && !worker->stall_is_reported && now - worker->stall_since >= config->stall_timeout &&
	    !worker_lease(worker)) {
		worker->stall_is_reported = true;
		config->on_stall(worker->id, job, now - worker->stall_since, config->user);
	}
	return false;
}

uint64_t stalls_check(struct sched *sched, uint64_t *due, uint64_t now)
{
	const struct quay_config *config = &sched->settings->config;

	if (!config->stall_timeout || !config->on_stall)
		return QUAY_FOREVER;
	if (now < *due)
		return *due;

	/* Pairs with sched_note_busy(): either we see the worker busy, or it sees that we are not watching.
	 */
	atom_store(&sched->notices.stalls_unwatched, true, seq_cst);

	/* Jobs that came and went earn one more round, or each of them would ring the bell. */
	bool jobs_ran = false;
	for (int id = 0; id < worker_count(sched); id++)
		jobs_ran |= check_worker(worker_at(sched, id), config, now);
	if (!jobs_ran && !crew_count(sched).unleased_busy)
		return QUAY_FOREVER;
	atom_store(&sched->notices.stalls_unwatched, false, seq_cst);
	return *due = time_add(now, MAX(config->stall_timeout / CHECKS_PER_TIMEOUT, MIN_CHECK_INTERVAL));
}
