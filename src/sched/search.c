/* A worker between jobs: finding the next, or else spinning and parking. */
#include "sched/steps.h"

static bool is_surplus(const struct worker *self)
{
	const struct seats *seats = &self->sched->seats;

	/* Whoever took the last seat may have been stopped before it could tell the manager. */
	return !seat_is_taken(seats, &self->seat) && seats_are_full(seats) && seats_are_watched(seats);
}

static bool may_take(const struct worker *self)
{
	return !sched_headcount(self->sched).pauses && !is_surplus(self);
}

static void let_submitters_get_ahead(struct worker *self)
{
	struct sched *sched = self->sched;

	if (self->taker.found > 1 && !run_queue_is_in_own_batch(&self->taker) &&
	    seat_is_brisk(&sched->seats, &self->seat) &&
	    sched->settings->config.max_queued >= LINGER_MIN_QUEUE && run_queue_length(&sched->queue) <= 1) {
		uint64_t jobs = atom_load(&self->tally->completed, relaxed);

		seat_note_wait(&self->seat, linger_on(&self->linger, &sched->queue, jobs));
	}
}

static void sample_backlog(struct worker *self)
{
	struct history *history = &self->sched->history;
	uint64_t in_sight = self->taker.found + (uint64_t)run_queue_length(&self->sched->queue) * BATCH_JOBS;

	if (likely(in_sight <= atom_load(&history->peak_in_sight, relaxed)))
		return;

	uint64_t threads_before = sched_headcount(self->sched).threads;
	uint64_t outstanding = admission_outstanding(&self->sched->admission);
	uint64_t threads_after = sched_headcount(self->sched).threads;
	uint64_t threads = MAX(threads_before, threads_after);

	atom_raise(&history->peak_in_sight, in_sight);
	atom_raise(&history->peak_queued, outstanding - MIN(threads, outstanding));
}

/* Brisk workers rob a holder that has no seat within microseconds, and if they do not, the manager's tick
 * finds its jobs. Waking others instead would gather a crowd around every batch. */
static bool leaves_rest_to_brisk(const struct worker *self)
{
	struct sched *sched = self->sched;
	const struct seats *seats = &sched->seats;
	bool has_slow_jobs = seat_is_taken(seats, &self->seat) && !seat_is_brisk(seats, &self->seat);

	return !has_slow_jobs && sched_brisk_can_cope(sched) && !idle_has_spinner(&sched->idle) &&
	       !seats_have_lost_lately(seats);
}

bool worker_find_job(struct worker *self, struct quay_job *job)
{
	struct sched *sched = self->sched;

	if (!may_take(self))
		return false;
	if (!run_queue_claim(&sched->queue, &self->taker, job)) {
		let_submitters_get_ahead(self);
		if (!run_queue_take(&sched->queue, &self->taker, job))
			return false;
		if (run_queue_is_in_own_batch(&self->taker))
			seat_note_own_jobs(&self->seat, self->taker.found);
		sample_backlog(self);
	}
	/* Pairs with become_ready(): either that worker sees what we show, or we see that it is ready. */
	fence_after_rmw();
	if (seat_is_swamped(&sched->seats, &self->seat, run_queue_length(&sched->queue)))
		sched_call_for_help(sched);
	if (!leaves_rest_to_brisk(self))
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
	if (sched->idle.mode != QUAY_IDLE_SPIN && seat_defers_to_brisk(&sched->seats, &self->seat))
		return false;
	if (!idle_start_spinning(&sched->idle, &self->idler))
		return false;
	report_for_work(self);
	if ((*wanted = is_wanted(self)) ||
	    idle_spin(&self->idler, seat_patience(&sched->seats, &self->seat), &spun)) {
		seat_note_wait(&self->seat, spun);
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

enum mail worker_rest(struct worker *self, struct quay_job *job)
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
