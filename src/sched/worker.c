#include "sched/worker.h"

#include "os/memory.h"
#include "os/probe.h"
#include "sched/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

THREAD_LOCAL struct worker *current_worker;

/* If a job forks and the child returns from it, that thread must not go on to the parent's jobs. */
static void dismiss_in_forked_child(void)
{
	if (current_worker)
		headcount_change(&current_worker->sched->headcount, order = ORDER_DISMISS);
	current_worker = NULL;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, dismiss_in_forked_child);
}

struct worker *worker_create(struct sched *sched, int id)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct worker *worker = memory_alloc_aligned(sizeof(*worker));

	pthread_once(&once, watch_forks);
	if (!worker || !(worker->tally = admission_tally(&sched->admission, id)) ||
	    run_queue_add_taker(&sched->queue, &worker->taker, id) ||
	    idle_add_worker(&sched->idle, &worker->idler, id)) {
		free(worker);
		return NULL;
	}
	worker->sched = sched;
	worker->id = id;
	seat_init(&worker->seat, &sched->seats, id);
	interrupt_init(&worker->interrupt, sched->settings->config.interrupt_signal);
	return worker;
}

void worker_format_name(const struct worker *worker, char name[THREAD_NAME_SIZE])
{
	char id[THREAD_NAME_SIZE];

	snprintf(id, sizeof(id), "%d", worker->id);
	thread_format_name(name, worker->sched->settings->config.name, id);
}

uint64_t worker_read_job(const struct worker *worker, struct quay_job *job)
{
	uint64_t number = interrupt_job_number(&worker->interrupt);

	*job = (struct quay_job){ atom_load(&worker->job.fn, acquire), atom_load(&worker->job.arg, acquire) };
	if (!job_number_is_running(number) || interrupt_job_number(&worker->interrupt) != number)
		*job = (struct quay_job){ 0 };
	return number;
}

void worker_set_lease(struct worker *self, const void *lease)
{
	atom_store(&self->lease, lease, seq_cst);
	if (!lease)
		sched_note_busy(self->sched);
}

static void review(struct worker *self)
{
	struct sched *sched = self->sched;

	seat_review(&sched->seats, &self->seat);
	/* Jobs that block are started by a chain of wake-ups, and the kernel can keep each link waiting
	 * behind us for a whole time slice. */
	if (idle_wake_is_under_way(&sched->idle) && seats_have_lost_lately(&sched->seats))
		thread_yield();
}

/* For a worker that will not be back at the queue soon. */
static void step_aside(struct worker *self)
{
	seat_leave(&self->sched->seats, &self->seat);
	/* Pairs with event_arm() and interrupt_send(): they see the last job end, or we see them. */
	full_fence();
	admission_report(&self->sched->admission);
	sched_pass_on(self->sched);
}

static void serve(struct worker *self, struct quay_job service)
{
	step_aside(self);
	service.fn(service.arg);
}

/* Rests, and runs what it is handed, until there is reason to look at the queue. False means retire. */
static bool wait_for_work(struct worker *self)
{
	struct quay_job job;
	enum mail mail;

	while ((mail = worker_rest(self, &job)) == MAIL_JOB) {
		worker_run_admitted(self, job);
		seat_count_job(&self->seat);
		if (seat_review_is_due(&self->sched->seats, &self->seat))
			review(self);
	}
	if (mail == MAIL_SERVICE)
		serve(self, job);
	return mail != MAIL_RETIRE;
}

static NOINLINE void work(struct worker *self)
{
	struct sched *sched = self->sched;
	struct quay_job job;

	while (wait_for_work(self)) {
		for (;;) {
			if (headcount_take_surplus(&sched->headcount))
				return;
			if (headcount_take_vacancy(&sched->headcount)) {
				serve(self, sched->fill_vacancy);
				continue;
			}
			if (seat_review_is_due(&sched->seats, &self->seat))
				review(self);
			if (!worker_find_job(self, &job))
				break;
			worker_run_jobs(self, job);
		}
	}
}

static NOINLINE void arrive(struct worker *self)
{
	const struct quay_config *config = &self->sched->settings->config;
	char name[THREAD_NAME_SIZE];

	atom_add(&self->sched->history.threads_started, 1, relaxed);
	atom_raise(&self->sched->history.peak_threads, sched_headcount(self->sched).threads);
	worker_format_name(self, name);
	pthread_setname_np(pthread_self(), name);
	thread_set_timer_slack(self->sched->settings->timer_slack);
	interrupt_thread_begins(&self->interrupt);
	self->submitter = submitter_attach(&self->sched->submitters);
	self->taker.lane = self->submitter ? &self->submitter->lane : NULL;
	self->idle_after_job = interrupt_job_number(&self->interrupt);
	atom_store(&self->idle_since, clock_now(), relaxed);
	atom_store(&self->completed_before, atom_load(&self->tally->completed, relaxed), release);
	atom_store(&self->tid, gettid(), release);
	current_worker = self;
	if (config->on_thread_start)
		config->on_thread_start(self->id, config->user);
}

/* Also runs if a job calls pthread_exit(). */
static NOINLINE void depart(void *worker)
{
	struct worker *self = worker;
	struct sched *sched = self->sched;
	const struct quay_config *config = &sched->settings->config;

	worker_count_out_job(self);
	/* Before its successor can start, who would spare what a seated worker holds. */
	seat_leave(&sched->seats, &self->seat);
	idle_leave(&self->idler);
	if (self->in_headcount)
		headcount_change(&sched->headcount, threads--);
	atom_add(&sched->history.threads_retired, 1, release);
	atom_store(&self->life, LIFE_LEAVING, seq_cst);
	PROBE(retire, self->id);
	step_aside(self);
	sched_ring_manager(sched);

	if (config->on_thread_exit && current_worker)
		config->on_thread_exit(self->id, config->user);
	interrupt_thread_ends(&self->interrupt);
	current_worker = NULL;
	atom_store(&self->life, LIFE_ENDED, seq_cst);
	sched_ring_manager(sched);
}

void *worker_main(void *worker)
{
	struct worker *self = worker;

	self->in_headcount = true;
	pthread_cleanup_push(depart, self);
	arrive(self);
	work(self);
	self->in_headcount = false;
	pthread_cleanup_pop(true);
	return NULL;
}
