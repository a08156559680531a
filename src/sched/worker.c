/* A worker's life: its thread's start, main loop and end. */
#include "sched/internal.h"

#include "os/probe.h"

#include <stdio.h>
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

int worker_init(struct worker *worker, struct sched *sched, int id)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	if (!(worker->tally = occupancy_add_tally(&sched->admission.occupancy, id)) ||
	    run_queue_add_taker(&sched->queue, &worker->taker, id) ||
	    table_grow(&sched->idle.mailboxes, (uint32_t)id + 1))
		return -ENOMEM;
	worker->sched = sched;
	worker->mailbox = table_at(&sched->idle.mailboxes, (uint32_t)id);
	worker->id = worker->permit.id = id;
	interrupt_init(&worker->interrupt, sched->settings->config.interrupt_signal);
	return 0;
}

struct interrupt *worker_interrupt(struct worker *worker)
{
	return &worker->interrupt;
}

const void *worker_lease(const struct worker *worker)
{
	return atom_load(&worker->lease, seq_cst);
}

static void format_name(const struct worker *worker, char name[THREAD_NAME_SIZE])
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

static uint64_t jobs_completed(const struct worker *worker)
{
	return tally_completed(worker->tally) + atom_load(&worker->tally->timers_completed, relaxed);
}

bool worker_describe(const struct worker *worker, struct quay_thread_info *info)
{
	enum mail state = mailbox_state(worker->mailbox);
	if (!mail_is_present(state))
		return false;

	uint64_t completed_before = atom_load(&worker->completed_before, acquire);
	*info = (struct quay_thread_info){
		.id = worker->id,
		.tid = atom_load(&worker->tid, relaxed),
		.state = mail_is_parked(state) ? "parked" : "searching",
		.completed = jobs_completed(worker) - completed_before,
	};
	if (job_number_is_running(worker_read_job(worker, &info->job)))
		info->state = "running";
	if (worker_lease(worker))
		info->state = "leased";
	format_name(worker, info->name);
	return true;
}

void worker_set_lease(struct worker *self, const void *lease)
{
	atom_store(&self->lease, lease, seq_cst);
	if (!lease)
		sched_note_busy(self->sched);
}

static void serve(struct worker *self, struct quay_job service)
{
	worker_step_aside(self, PERMIT_NONE);
	service.fn(service.arg);
}

/* Rests, and runs what it is handed, until there is reason to look at the queue. False means retire. */
static bool wait_for_work(struct worker *self)
{
	struct quay_job job;
	enum mail mail;

	while ((mail = worker_rest(self, &job)) == MAIL_JOB)
		worker_run_admitted(self, job);
	if (mail == MAIL_WOKEN_WITH_JOB) {
		worker_run_admitted(self, job);
	} else if (mail == MAIL_SERVICE) {
		serve(self, job);
	}
	return mail != MAIL_RETIRE;
}

static NOINLINE void work(struct worker *self)
{
	struct sched *sched = self->sched;
	struct quay_job job;

	while (wait_for_work(self)) {
		for (;;) {
			if (headcount_change_if(&sched->headcount, seen.threads > headcount_limit(seen),
			                        threads--))
				return;
			if (headcount_change_if(&sched->headcount, seen.vacancies, vacancies--)) {
				serve(self, sched->fill_vacancy);
				continue;
			}
			if (!worker_find_job(self, &job))
				break;
			worker_run_jobs(self, job);
		}
	}
}

static NOINLINE void arrive(struct worker *self)
{
	const struct quay_config *config = &self->sched->settings->config;
	struct submitter *submitter = submitter_attach(&self->sched->submitters);
	char name[THREAD_NAME_SIZE];

	atom_add(&self->sched->history.threads_started, 1, relaxed);
	atom_raise(&self->sched->history.peak_threads, sched_headcount(self->sched).threads);
	format_name(self, name);
	pthread_setname_np(pthread_self(), name);
	thread_set_timer_slack(self->sched->settings->timer_slack);
	interrupt_thread_begins(&self->interrupt);
	self->taker.lane = submitter ? &submitter->lane : NULL;
	atom_store(&self->handle, thread_own_handle(), relaxed);
	self->idle_after_job = interrupt_job_number(&self->interrupt);
	self->cpu_time_mark = 0;
	self->jobs_mark = self->idle_after_job / 2;
	atom_store(&self->idle_since, clock_now(), relaxed);
	atom_store(&self->completed_before, jobs_completed(self), release);
	self->view.stack_top = (uintptr_t)__builtin_frame_address(0);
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
	mailbox_close(self->mailbox);
	if (self->in_headcount)
		headcount_change(&sched->headcount, threads--);
	atom_add(&sched->history.threads_retired, 1, release);
	bitmap_remove(&sched->crew.starting, self->id);
	PROBE(retire, self->id);
	worker_step_aside(self, PERMIT_NONE);
	sched_ring_manager(sched);

	if (config->on_thread_exit && current_worker)
		config->on_thread_exit(self->id, config->user);
	interrupt_thread_ends(&self->interrupt);
	current_worker = NULL;
	bitmap_add(&sched->crew.ended, self->id);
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
