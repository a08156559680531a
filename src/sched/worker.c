#include "sched/worker.h"

#include "os/memory.h"
#include "os/probe.h"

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

/* ---- Running jobs ---- */

static ALWAYS_INLINE void begin_job(struct worker *self, struct quay_job job, _Atomic uint64_t *outcome)
{
	self->outcome = outcome;
	atom_store(&self->job.fn, job.fn, release);
	atom_store(&self->job.arg, job.arg, release);
	interrupt_job_begins(&self->interrupt);
	PROBE(start, self->id, job.fn, job.arg);
}

static ALWAYS_INLINE void end_job(struct worker *self)
{
	PROBE(finish, self->id);
	interrupt_job_ends(&self->interrupt);
	if (likely(self->outcome))
		own_counter_add(self->outcome, 1);
}

static void interrupt_own_job(struct worker *self)
{
	interrupt_send(&self->interrupt, interrupt_job_number(&self->interrupt));
}

void worker_run_admitted(struct worker *self, struct quay_job job)
{
	interrupt_clean_up(&self->interrupt);
	begin_job(self, job, &self->tally->completed);
	if (unlikely(sched_is_aborting(self->sched)))
		interrupt_own_job(self);
	job.fn(job.arg);
	end_job(self);
}

void worker_run_leased(struct worker *self, struct quay_job job, const atomic_bool *closing)
{
	interrupt_clean_up(&self->interrupt);
	begin_job(self, job, NULL);
	/* Pairs with the store to `closing`: either we see it, or its writer sees this job. */
	full_fence();
	if (atom_load(closing, relaxed))
		interrupt_own_job(self);
	job.fn(job.arg);
	end_job(self);
	/* Pairs with the first RMW in interrupt_send(). */
	full_fence();
}

void worker_set_lease(struct worker *self, const void *lease)
{
	atom_store(&self->lease, lease, seq_cst);
	if (!lease)
		sched_note_busy(self->sched);
}

static ALWAYS_INLINE void run_next(struct worker *self, struct quay_job job)
{
	admission_report_room(&self->sched->admission);
	begin_job(self, job, &self->tally->completed);
	job.fn(job.arg);
	end_job(self);
	seat_count_job(&self->seat);
}

static ALWAYS_INLINE bool needs_attention(const struct worker *self)
{
	return seat_review_is_due(&self->sched->seats, &self->seat) ||
	       headcount_needs_attention(atom_load(&self->sched->headcount, relaxed));
}

/* False if the worker must run the wake check before its next job. */
static bool sprint(struct worker *self)
{
	struct sprint *sprint = &self->taker.sprint;
	const struct slot *slots;
	uint32_t length = interrupt_can_leave_traces(&self->interrupt)
	                          ? 0
	                          : run_queue_begin_sprint(&self->taker, &slots);
	if (!length)
		return true;

	/* Pairs with watch_seats(): either we see that we are brisk no more, or it sees the sprint. */
	fence_after_rmw();
	bool is_watched = seat_is_brisk(&self->sched->seats, &self->seat);

	for (uint32_t claimed = 0; is_watched && claimed < length;) {
		if (unlikely(needs_attention(self) || interrupt_can_leave_traces(&self->interrupt)))
			break;
		sprint_note_claimed(sprint, claimed + 1);
		run_next(self, slot_read(&slots[claimed++]));
		/* Pairs with process_fence() in call_off_sprint(): it sees the job end, or we see its tick.
		 */
		atomic_signal_fence(memory_order_seq_cst);
	}
	sprint_end(sprint);
	return is_watched;
}

static bool claim_next(struct worker *self, struct quay_job *job)
{
	struct run_queue *queue = &self->sched->queue;

	if (likely(run_queue_claim(queue, &self->taker, job)))
		return true;
	if (!run_queue_take_own(queue, &self->taker, job))
		return false;
	seat_note_in_hand(&self->seat, self->taker.found);
	return true;
}

/* Runs `job`, and then those that the worker already knows of, until something needs its attention. */
static void run_jobs(struct worker *self, struct quay_job job)
{
	worker_run_admitted(self, job);
	seat_count_job(&self->seat);
	while (!needs_attention(self)) {
		if (self->taker.found > MIN_SPRINT && seat_may_sprint(&self->sched->seats, &self->seat) &&
		    (!sprint(self) || needs_attention(self)))
			return;
		if (!claim_next(self, &job))
			return;
		/* Pairs with event_arm() and interrupt_send(): they see the last job end, or we see them. */
		fence_after_rmw();
		interrupt_clean_up(&self->interrupt);
		run_next(self, job);
	}
}

/* ---- Finding jobs ---- */

static bool is_surplus(const struct worker *self)
{
	const struct seats *seats = &self->sched->seats;

	return !seat_is_taken(seats, &self->seat) && seats_are_full(seats);
}

static bool may_take(const struct worker *self)
{
	return !sched_headcount(self->sched).pauses && !is_surplus(self);
}

static void let_submitters_get_ahead(struct worker *self)
{
	struct sched *sched = self->sched;
	uint64_t own_submits = self->submitter ? atom_load(&self->submitter->account.accepted, relaxed) : 0;

	if (linger_is_self_fed(&self->linger, own_submits) || run_queue_length(&sched->queue) > 1)
		return;

	bool in_stream = self->taker.found > MIN_SPRINT && seat_is_brisk(&sched->seats, &self->seat);
	uint64_t jobs = atom_load(&self->tally->completed, relaxed);
	seat_note_caught_up(&self->seat, in_stream ? linger_on(&self->linger, &sched->queue, jobs) : 0);
}

static void sample_backlog(struct worker *self)
{
	struct history *history = &self->sched->history;
	uint64_t in_sight = self->taker.found + (uint64_t)run_queue_length(&self->sched->queue) * BATCH_JOBS;

	if (likely(in_sight <= atom_load(&history->peak_in_sight, relaxed)))
		return;

	uint64_t outstanding = admission_outstanding(&self->sched->admission);
	uint64_t threads = sched_headcount(self->sched).threads;
	atom_raise(&history->peak_in_sight, in_sight);
	atom_raise(&history->peak_queued, outstanding - MIN(threads, outstanding));
}

static bool find_job(struct worker *self, struct quay_job *job)
{
	struct sched *sched = self->sched;

	if (!may_take(self))
		return false;
	if (!run_queue_claim(&sched->queue, &self->taker, job)) {
		let_submitters_get_ahead(self);
		if (!run_queue_take(&sched->queue, &self->taker, job))
			return false;
		seat_note_in_hand(&self->seat, self->taker.found);
		sample_backlog(self);
	}
	/* Pairs with event_arm(), interrupt_send() and become_ready(). */
	fence_after_rmw();
	admission_report_room(&sched->admission);
	sched_pass_on(sched);
	return true;
}

/* ---- Resting ---- */

/* The look that a worker takes after it has said that it is ready. It may be handed a job meanwhile. */
static bool is_wanted(struct worker *self)
{
	struct sched *sched = self->sched;

	admission_report(&sched->admission);
	if (headcount_summons(sched_headcount(sched)))
		return true;
	return (run_queue_length(&sched->queue) || run_queue_has_held_jobs(&sched->queue)) && may_take(self);
}

static void report_for_work(struct worker *self)
{
	if (unlikely(atom_load(&self->life, relaxed) == LIFE_STARTING)) {
		atom_store(&self->life, LIFE_WORKING, seq_cst);
		sched_ring_manager(self->sched);
	}
}

/* True if the rest is over; `*wanted` says that this is for something that the worker saw itself. */
static bool spin(struct worker *self, bool *wanted)
{
	struct sched *sched = self->sched;
	bool was_trusted =
	        seat_is_taken(&sched->seats, &self->seat) || seat_is_brisk(&sched->seats, &self->seat);
	uint64_t spun = 0;

	/* A brisk worker will be back for new jobs in no time, and needs no rival. */
	if (sched->idle.mode != QUAY_IDLE_SPIN && seats_have_other_brisk(&sched->seats, &self->seat))
		return false;
	if (!idle_start_spinning(&sched->idle, &self->idler))
		return false;
	report_for_work(self);
	if ((*wanted = is_wanted(self)) ||
	    idle_spin(&self->idler, seat_patience(&sched->seats, &self->seat), &spun)) {
		seat_note_caught_up(&self->seat, spun);
		return true;
	}
	seat_leave(&sched->seats, &self->seat);
	return (was_trusted && (*wanted = is_wanted(self))) ||
	       idle_spin_out(&sched->idle, &self->idler, spun);
}

static void park(struct worker *self, bool *wanted)
{
	struct sched *sched = self->sched;
	uint64_t job_number = interrupt_job_number(&self->interrupt);
	uint64_t now = clock_now();

	/* Being woken in vain does not make a worker any less idle. */
	if (job_number != self->idle_after_job)
		atom_store(&self->idle_since, now, relaxed);
	self->idle_after_job = job_number;

	seat_leave(&sched->seats, &self->seat);
	idle_start_parking(&sched->idle, &self->idler);
	report_for_work(self);
	if (!(*wanted = is_wanted(self)))
		idle_sleep(&self->idler, now);
}

static enum mail rest(struct worker *self, struct quay_job *job)
{
	struct sched *sched = self->sched;
	bool wanted = false;

	if (!spin(self, &wanted))
		park(self, &wanted);

	enum mail mail = idle_open_mail(&sched->idle, &self->idler, job);
	if (mail != MAIL_RETIRE)
		sched_note_busy(sched);
	if (wanted && (mail == MAIL_JOB || mail == MAIL_SERVICE)) {
		/* What we saw, somebody else must see to. */
		sched_pass_on(sched);
		if (headcount_summons(sched_headcount(sched)))
			sched_ring_manager(sched);
	}
	return mail;
}

/* ---- The worker's life ---- */

static void review(struct worker *self)
{
	struct sched *sched = self->sched;

	seat_review(&sched->seats, &self->seat);
	/* Jobs that block are started by a chain of wake-ups, and the kernel can keep each link waiting
	 * behind us for a whole time slice. */
	if (idle_has_woken(&sched->idle) && seats_have_lost_lately(&sched->seats))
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

	while ((mail = rest(self, &job)) == MAIL_JOB) {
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
			if (!find_job(self, &job))
				break;
			run_jobs(self, job);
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

	sprint_end(&self->taker.sprint);
	/* Before its successor can start, who would spare what a seated worker holds. */
	seat_leave(&sched->seats, &self->seat);
	idle_leave(&self->idler);
	if (self->in_headcount)
		headcount_change(&sched->headcount, threads--);
	if (worker_is_in_job(self))
		end_job(self);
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
