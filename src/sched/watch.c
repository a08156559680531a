#include "sched/watch.h"

#include "os/barrier.h"

/* A seated worker may wait so long for a CPU. More threads would only wait beside it. */
#define PREEMPTION_PATIENCE QUAY_MS(100)

/* A stall is reported at most half the timeout late. */
#define CHECKS_PER_STALL_TIMEOUT 4

/* Whether the worker is where it was last seen. */
static bool stands_still(const struct worker *worker, struct sighting *sighting, uint64_t now)
{
	uint64_t job_number = interrupt_job_number(&worker->interrupt);

	if (job_number == sighting->job_number)
		return true;
	*sighting = (struct sighting){ .job_number = job_number, .since = now };
	return false;
}

static bool is_merely_preempted(struct worker *worker, uint64_t now)
{
	struct sighting *sighting = &worker->in_seat;
	uint64_t cpu_time = thread_cpu_time(worker->thread);

	if (!sighting->cpu_time)
		sighting->cpu_time = cpu_time;
	return cpu_time - sighting->cpu_time < SEAT_TICK / 2 && now - sighting->since < PREEMPTION_PATIENCE;
}

static void check_seat(struct watch *watch, struct seats *seats, struct worker *worker, uint64_t now)
{
	if (!stands_still(worker, &worker->in_seat, now))
		return;
	if (bitmap_has(&seats->holders.brisk, worker->id)) {
		seats_doubt(seats, worker->id);
		bitmap_add(&watch->doubted, worker->id);
	}
	if (!thread_is_runnable(atom_load(&worker->tid, relaxed))) {
		seats_raise_probation(seats, now);
		seats_evict(seats, worker->id);
	} else if (!is_merely_preempted(worker, now)) {
		seats_evict(seats, worker->id);
	}
}

/*
 * If the worker is in one job from before our tick until after the fence, it will see the tick before it
 * claims another, so its count of claims is final. Between two jobs we cannot know, and must come back.
 */
static bool call_off_sprint(struct sched *sched, struct worker *worker)
{
	if (sprint_snapshot(&worker->taker.sprint).batch) {
		uint64_t job_number = interrupt_job_number(&worker->interrupt);
		if (!job_number_is_running(job_number))
			return false;

		seats_tick(&sched->seats);
		/* Pairs with the compiler fence in sprint(). */
		process_fence();

		struct sprint_snapshot sprint = sprint_snapshot(&worker->taker.sprint);
		if (interrupt_job_number(&worker->interrupt) != job_number)
			return false;
		if (sprint.batch)
			sprint_unlock(sprint);
	}
	/* Without a fence of its own, the worker may have missed somebody who waits for room. */
	admission_report(&sched->admission);
	return true;
}

uint64_t watch_seats(struct watch *watch, struct sched *sched, uint64_t now)
{
	struct seats *seats = &sched->seats;

	if (now < watch->next_seat_tick)
		return watch->next_seat_tick;
	if (!seats_need_watching(seats) && bitmap_count(&watch->doubted) == 0)
		return QUAY_FOREVER;

	struct roster_view view = roster_view(&sched->roster);
	if (!view.workers)
		return QUAY_FOREVER;
	/* A worker may have called itself brisk just as we took its seat. */
	bitmap_for_each (id, &seats->holders.brisk, &seats->holders.seated)
		check_seat(watch, seats, view.workers[id], now);
	bitmap_for_each (id, &seats->holders.seated, NULL)
		check_seat(watch, seats, view.workers[id], now);
	bitmap_for_each (id, &watch->doubted, NULL)
		if (bitmap_has(&seats->holders.brisk, id) || call_off_sprint(sched, view.workers[id]))
			bitmap_remove(&watch->doubted, id);
	seats_tick(seats);
	return watch->next_seat_tick = now + SEAT_TICK;
}

static void check_stall(struct worker *worker, const struct quay_config *config, uint64_t now)
{
	struct sighting *sighting = &worker->in_job;

	if (!stands_still(worker, sighting, now) || !job_number_is_running(sighting->job_number) ||
	    sighting->reported || now - sighting->since < config->stall_timeout || worker_lease(worker))
		return;

	struct quay_job job;
	if (worker_read_job(worker, &job) == sighting->job_number && job.fn) {
		sighting->reported = true;
		config->on_stall(worker->id, job, now - sighting->since, config->user);
	}
}

static bool has_unleased_busy_worker(struct roster_view view)
{
	for (int id = 0; id < view.count; id++) {
		enum mail state = idle_state(&view.workers[id]->idler);

		if (state != MAIL_ABSENT && !mail_is_ready(state) && !worker_lease(view.workers[id]))
			return true;
	}
	return false;
}

uint64_t watch_stalls(struct watch *watch, struct sched *sched, uint64_t now)
{
	const struct quay_config *config = &sched->settings->config;
	struct roster_view view = roster_view(&sched->roster);

	if (!config->stall_timeout || !config->on_stall)
		return QUAY_FOREVER;
	if (now < watch->next_stall_check)
		return watch->next_stall_check;

	/* Pairs with sched_note_busy(): either we see the worker busy, or it sees that we are not watching.
	 */
	atom_store(&sched->notices.stalls_unwatched, true, seq_cst);

	/* Jobs that came and went earn one more round, or each of them would ring the bell. */
	bool jobs_ran = false;
	for (int id = 0; id < view.count; id++) {
		uint64_t before = view.workers[id]->in_job.job_number;

		check_stall(view.workers[id], config, now);
		jobs_ran |= view.workers[id]->in_job.job_number != before;
	}
	if (!jobs_ran && !has_unleased_busy_worker(view))
		return QUAY_FOREVER;
	atom_store(&sched->notices.stalls_unwatched, false, seq_cst);
	return watch->next_stall_check =
	               time_add(now, MAX(config->stall_timeout / CHECKS_PER_STALL_TIMEOUT, SEAT_TICK));
}
