/* A worker between jobs: finding the next, or else spinning and parking. */
#include "sched/internal.h"

#include "os/probe.h"

/* A backlog that keeps growing is sampled each time that it has grown by this part. */
#define PEAK_RESOLUTION 64

/* So many sleeps in a row, each hardly longer than two switches and the submits, are the mark of a flood. */
#define FLOOD_SLEEPS 4
#define FLOOD_SLEEP QUAY_US(6)
#define FLOOD_SLEEP_PER_JOB 100

/* The jobs that the worker knows of, its own included; or more. */
static uint64_t jobs_in_sight(const struct worker *self)
{
	return self->taker.found + (uint64_t)run_queue_length(&self->sched->queue) * BATCH_JOBS;
}

static void sample_backlog(struct worker *self)
{
	struct history *history = &self->sched->history;
	uint64_t in_sight = jobs_in_sight(self);

	if (likely(in_sight <= atom_load(&history->peak_in_sight, relaxed)))
		return;

	int running_before = crew_jobs_running(crew_count(self->sched));
	uint64_t jobs = occupancy_jobs(&self->sched->admission.occupancy);
	uint64_t running = (uint64_t)MAX(running_before, crew_jobs_running(crew_count(self->sched)));

	atom_raise(&history->peak_in_sight, in_sight + in_sight / PEAK_RESOLUTION);
	atom_raise(&history->peak_queued, jobs - MIN(running, jobs));
}

/* A worker that has just started wakes two where there is work and room for both, so 64 take six steps. */
static void fan_out(struct worker *self)
{
	struct sched *sched = self->sched;
	struct permits *permits = &sched->permits;

	if (jobs_in_sight(self) < 3 || permits_free(permits) < 2 ||
	    permits_held(permits) + 2 > machine_cpu_count(&sched->machine))
		return;
	if (permits_are_unlimited(permits))
		idle_wake_parked(&sched->idle);
	else if (atom_load(&sched->standby.backlog_since, relaxed))
		idle_call_deputy(&sched->idle);
}

static bool take_from_backlog(struct worker *self, struct quay_job *job)
{
	struct sched *sched = self->sched;

	/* Pairs with sched_sweep(): it sees that our last job has ended, or we see the pause. */
	if (unlikely(sched->queue.ordered))
		full_fence();
	if (sched_headcount(sched).pauses || !permit_renew(&sched->permits, &self->permit))
		return false;
	if (run_queue_claim(&sched->queue, &self->taker, job))
		return true;
	if (!run_queue_take(&sched->queue, &self->taker, job)) {
		standby_note_idle(&sched->standby);
		if (self->taker.left_jobs)
			permit_revoke(&sched->permits, &self->permit, PERMIT_NONE);
		return false;
	}
	sample_backlog(self);
	machine_remind(sched, run_queue_searched_at(&self->taker));
	return true;
}

bool worker_find_job(struct worker *self, struct quay_job *job)
{
	bool is_fresh = self->is_fresh;

	self->may_share_cpu |= permit_state(&self->permit) == PERMIT_BLOCKED;
	self->is_fresh = false;
	if (unlikely(permit_state(&self->permit) == PERMIT_OVERRUN))
		load_note_overrun_ended(self);
	if (unlikely(is_fresh || permit_state(&self->permit) != PERMIT_HELD))
		load_check_for_crowd(self);
	if (!worker_take_urgent(self, false, job) && !take_from_backlog(self, job) &&
	    !worker_take_urgent(self, true, job))
		return false;
	/* Pairs with mailbox_become_ready(): either that worker sees what we show, or we see that it is
	 * ready. */
	fence_after_rmw();
	sched_pass_on(self->sched, HASTE_NONE);
	if (unlikely(is_fresh))
		fan_out(self);
	return true;
}

/* ---- Resting ---- */

/* The look that a worker takes after it has said that it is ready. It may be handed a job meanwhile. */
static bool is_wanted(struct worker *self)
{
	struct sched *sched = self->sched;

	if (unlikely(bitmap_has(&sched->crew.starting, self->id))) {
		bitmap_remove(&sched->crew.starting, self->id);
		sched_ring_manager(sched);
	}
	admission_report(&sched->admission, self->tally);
	if (headcount_summons(sched_headcount(sched)) || urgent_is_within_reach(sched, self))
		return true;
	if (!sched_has_jobs(sched))
		return false;
	if (permit_is_available(&sched->permits, &self->permit))
		return true;
	/* A spinner may hold the permit, and know nothing of jobs for which we were called. */
	idle_alert_searcher(&sched->idle);
	/* This CPU is about to be free, so nobody is better placed to watch. To do that we must be parked. */
	return !idle_make_standby(&sched->idle, self->id);
}

/* False if the worker has seen something that it is wanted for. */
static bool park(struct worker *self)
{
	struct sched *sched = self->sched;
	uint64_t job_number = interrupt_job_number(&self->interrupt);
	uint64_t now = clock_now();

	/* Being woken in vain does not make a worker any less idle. */
	if (job_number != self->idle_after_job)
		atom_store(&self->idle_since, now, relaxed);
	self->idle_after_job = job_number;

	/* The permit's state stays until the last look is over, so that the worker can take it back. */
	permit_revoke(&sched->permits, &self->permit, permit_state(&self->permit));
	/* The bit first, so that a spinner is in sight all the way. */
	bitmap_add(&sched->idle.parked, self->id);
	mailbox_become_ready(self->mailbox, MAIL_PARKED);
	if (is_wanted(self))
		return false;
	permit_revoke(&sched->permits, &self->permit, PERMIT_NONE);
	/* This CPU is about to be free, and a standby that is on duty may be waiting for a busy one. */
	if (mail_is_on_duty(mailbox_state(idle_standby(&sched->idle))))
		atom_store(&sched->idle.standby, self->mailbox, seq_cst);
	machine_remind(sched, now);
	return true;
}

/*
 * A worker that shares a CPU with a flood would preempt it, empty the queue and be woken again every few
 * microseconds. So once it sees that, it sleeps as the standby does, and lets the submitter get ahead.
 */
static bool is_behind_flood(struct worker *self)
{
	uint64_t jobs = (interrupt_job_number(&self->interrupt) - self->woke_after_job) / 2;
	bool was_brief = jobs && self->slept_for < FLOOD_SLEEP + jobs * FLOOD_SLEEP_PER_JOB;

	self->brief_sleeps = was_brief ? self->brief_sleeps + 1 : 0;
	return self->brief_sleeps >= FLOOD_SLEEPS && is_on_submitters_cpu(self->sched);
}

/* True if the worker has been the standby, and is to start. */
static bool sleep_or_watch(struct worker *self)
{
	uint64_t began = clock_now();
	bool has_slept = !mail_is_on_duty(mailbox_state(self->mailbox)), starts = false;

	if (unlikely(is_behind_flood(self)))
		standby_stop_preempting(self);
	PROBE(park, self->id);
	for (; !starts && mailbox_sleep(self->mailbox); has_slept = true)
		starts = standby_watch(self, has_slept);
	self->slept_for = clock_now() - began;
	self->woke_after_job = interrupt_job_number(&self->interrupt);
	/* A standby that has been napping was not idle for want of jobs. */
	if (starts && self->is_batch)
		self->spin_credit = 0;
	else
		spin_add_credit(self, 0, self->slept_for);
	return starts;
}

enum mail worker_rest(struct worker *self, struct quay_job *job)
{
	struct sched *sched = self->sched;
	bool spins = spin_begin(self);
	bool wanted = spins && is_wanted(self);
	bool parks = !spins || (!wanted && !spin_for_mail(self));
	bool sleeps = parks && park(self);
	bool starts = sleeps && sleep_or_watch(self);
	enum mail mail = mailbox_open(self->mailbox, job);

	bitmap_remove(&sched->idle.parked, self->id);
	if (mail == MAIL_WOKEN_WITH_JOB)
		load_check_for_crowd(self);
	if (mail == MAIL_JOB || mail == MAIL_WOKEN_WITH_JOB || mail == MAIL_NUDGED ||
	    (starts && mail != MAIL_SERVICE))
		permit_take(&sched->permits, &self->permit);
	self->may_share_cpu = starts;
	self->is_fresh = sleeps;
	standby_end(self);
	if (mail != MAIL_RETIRE)
		sched_note_busy(sched);
	if (mail == MAIL_WOKEN_WITH_JOB ||
	    ((wanted || parks) && (mail == MAIL_JOB || mail == MAIL_SERVICE))) {
		/* What we saw, or were called for, somebody else must see to. */
		sched_pass_on(sched, HASTE_NONE);
		if (headcount_summons(sched_headcount(sched)))
			sched_ring_manager(sched);
	}
	return mail;
}
