/* A worker running jobs: the loop in which it spends its life under load, and what a job can ask of it. */
#include "sched/internal.h"

#include "os/probe.h"

/* The clock costs as much as an empty task. */
#define JOBS_PER_CLOCK_READ 16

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

void worker_interrupt_own_job(struct worker *self)
{
	interrupt_send(&self->interrupt, interrupt_job_number(&self->interrupt));
}

void worker_run_admitted(struct worker *self, struct quay_job job)
{
	if (unlikely(permit_state(&self->permit) != PERMIT_HELD))
		permit_take(&self->sched->permits, &self->permit);
	interrupt_clean_up(&self->interrupt);
	begin_job(self, job, &self->tally->completed);
	if (unlikely(sched_is_aborting(self->sched)))
		worker_interrupt_own_job(self);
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
		worker_interrupt_own_job(self);
	job.fn(job.arg);
	end_job(self);
	/* Pairs with the first RMW in interrupt_send(). */
	full_fence();
}

static ALWAYS_INLINE bool needs_attention(const struct worker *self)
{
	return permit_state(&self->permit) != PERMIT_HELD ||
	       headcount_needs_attention(atom_load(&self->sched->headcount, relaxed));
}

void worker_run_jobs(struct worker *self, struct quay_job job)
{
	struct sched *sched = self->sched;
	struct tally *tally = self->tally;

	if (unlikely(sched_is_aborting(sched))) {
		worker_run_admitted(self, job);
		return;
	}
	for (;;) {
		/* Pairs with waiters_join() and interrupt_send(): they see the last job end, or we see them.
		 */
		fence_after_rmw();
		interrupt_clean_up(&self->interrupt);
		admission_report_room(&sched->admission, tally);
		begin_job(self, job, &tally->completed);
		job.fn(job.arg);
		end_job(self);
		if (unlikely(needs_attention(self)))
			return;
		if (likely(run_queue_claim(&sched->queue, &self->taker, &job)))
			continue;

		/* A variable of its own keeps `job` in registers. */
		struct quay_job own;
		if (!run_queue_take_own(&sched->queue, &self->taker, &own))
			return;
		job = own;
	}
}

void worker_count_out_job(struct worker *self)
{
	if (worker_is_in_job(self))
		end_job(self);
}

struct worker *worker_in_job(void)
{
	struct worker *self = current_worker;

	return self && self->outcome && worker_is_in_job(self) ? self : NULL;
}

struct worker *worker_inside(const struct sched *sched)
{
	return current_worker && current_worker->sched == sched ? worker_in_job() : NULL;
}

/* ---- Blocking ---- */

void worker_step_aside(struct worker *self, enum permit_state why)
{
	permit_revoke(&self->sched->permits, &self->permit, why);
	run_queue_make_stale(&self->taker);
	/* Pairs with sched_list(), event_arm() and interrupt_send(): they see that we have left off, or we
	 * them. */
	full_fence();
	admission_report(&self->sched->admission, self->tally);
	if (why == PERMIT_BLOCKED)
		standby_note_cpu_left(&self->sched->standby);
	sched_pass_on(self->sched, HASTE_NOW);
}

void worker_will_block(void)
{
	struct worker *self = current_worker;

	if (worker_in_job() && bitmap_has(&self->sched->permits.holders, self->id))
		worker_step_aside(self, PERMIT_BLOCKED);
}

void worker_has_woken(void)
{
	struct worker *self = current_worker;

	/* The permit's state stays, so that the worker asks for it again after this job. */
	if (worker_in_job())
		bitmap_add(&self->sched->permits.holders, self->id);
}

bool worker_wait(struct event *event, uint32_t key, uint64_t deadline)
{
	worker_will_block();

	bool is_in_time = event_wait(event, key, deadline);
	worker_has_woken();
	return is_in_time;
}

/* ---- Standing in ---- */

struct sched *worker_stand_in(struct worker *self)
{
	self->outcome = &self->uncounted;
	return self->sched;
}

uint64_t worker_show(struct worker *self, struct quay_job job, const void *tag)
{
	slot_fill(&self->job, job);
	atom_store(&self->tag, tag, relaxed);
	return interrupt_job_number(&self->interrupt);
}

void worker_clear_tag(struct worker *self)
{
	atom_store(&self->tag, NULL, relaxed);
}

bool worker_peek(struct worker *self, struct quay_job *job)
{
	return !needs_attention(self) && run_queue_peek(&self->taker, job);
}

bool worker_claim_peeked(struct worker *self)
{
	return run_queue_claim_peeked(&self->sched->queue, &self->taker);
}

bool worker_may_run_more(struct worker *self, unsigned count)
{
	uint64_t job_number = interrupt_job_number(&self->interrupt);

	if (count >= MAX_RUN_COUNT || needs_attention(self))
		return false;
	if (job_number < self->fast_until)
		return true;
	if (clock_now() >= run_queue_searched_at(&self->taker) + MAX_RUN_TIME)
		return false;
	self->fast_until = job_number + 2 * JOBS_PER_CLOCK_READ;
	return true;
}

static ALWAYS_INLINE void renumber(struct worker *self)
{
	atom_store(&self->tag, NULL, relaxed);
	interrupt_job_ends(&self->interrupt);
	if (unlikely(interrupt_can_leave_traces(&self->interrupt))) {
		/* Pairs with the first RMW in interrupt_send(): it sees the last job end, or we see it. */
		full_fence();
		interrupt_clean_up(&self->interrupt);
	}
	interrupt_job_begins(&self->interrupt);
}

void worker_renumber(struct worker *self)
{
	renumber(self);
}

void worker_begin_nested(struct worker *self, struct outer_job *outer)
{
	outer->job = slot_read(&self->job);
	outer->tag = atom_load(&self->tag, relaxed);
	outer->number = interrupt_job_number(&self->interrupt);
	renumber(self);
	outer->interrupted = interrupt_was_sent(&self->interrupt, outer->number);
}

uint64_t worker_end_nested(struct worker *self, const struct outer_job *outer)
{
	renumber(self);
	if (unlikely(outer->interrupted || interrupt_was_sent(&self->interrupt, outer->number)))
		worker_interrupt_own_job(self);
	return worker_show(self, outer->job, outer->tag);
}
