/* A worker running jobs: the loop in which it spends its life under load, and what a job can ask of it. */
#include "sched/internal.h"

#include "os/probe.h"

/* A job that stands in for others runs so many in a row, and for about so long, before the rest get a turn.
 */
#define MAX_RUN_COUNT 64
#define MAX_RUN_TIME QUAY_US(500)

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

static void interrupt_own_job(struct worker *self)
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

struct worker *worker_inside(const struct sched *sched)
{
	struct worker *self = current_worker;

	return self && self->sched == sched && self->outcome && worker_is_in_job(self) ? self : NULL;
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

	if (self && worker_inside(self->sched) && bitmap_has(&self->sched->permits.holders, self->id))
		worker_step_aside(self, PERMIT_BLOCKED);
}

void worker_has_woken(void)
{
	struct worker *self = current_worker;

	/* The permit's state stays, so that the worker asks for it again after this job. */
	if (self && worker_inside(self->sched))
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

uint64_t worker_show(struct worker *self, struct quay_job job)
{
	slot_fill(&self->job, job);
	return interrupt_job_number(&self->interrupt);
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

static void renumber(struct worker *self)
{
	interrupt_job_ends(&self->interrupt);
	if (unlikely(interrupt_can_leave_traces(&self->interrupt))) {
		/* Pairs with the first RMW in interrupt_send(): it sees the last job end, or we see it. */
		full_fence();
		interrupt_clean_up(&self->interrupt);
	}
	interrupt_job_begins(&self->interrupt);
}

static void count_outcomes(struct worker *self, struct outcomes ended)
{
	own_counter_add(&self->tally->completed, ended.completed);
	if (unlikely(ended.cancelled))
		own_counter_add(&self->tally->cancelled, ended.cancelled);
}

void worker_begin_next(struct worker *self, struct outcomes ended)
{
	atom_add(&self->tally->completed, ended.completed, seq_cst);
	if (unlikely(ended.cancelled))
		atom_add(&self->tally->cancelled, ended.cancelled, seq_cst);
	/* Pairs with waiters_join(): whoever waits for room sees these end, or we see them. */
	fence_after_rmw();
	admission_report_room(&self->sched->admission, self->tally);
	renumber(self);
}

/* The last of them is counted as the job ends, so that a drain cannot return while it runs. */
void worker_count_as(struct worker *self, struct outcomes ended)
{
	if (ended.completed) {
		ended.completed--;
	} else if (ended.cancelled) {
		ended.cancelled--;
		self->outcome = &self->tally->cancelled;
	} else {
		self->outcome = NULL;
	}
	count_outcomes(self, ended);
}

void worker_begin_nested(struct worker *self, struct outer_job *outer)
{
	outer->job = slot_read(&self->job);
	outer->number = interrupt_job_number(&self->interrupt);
	renumber(self);
	outer->interrupted = interrupt_was_sent(&self->interrupt, outer->number);
}

void worker_end_nested(struct worker *self, const struct outer_job *outer)
{
	slot_fill(&self->job, outer->job);
	renumber(self);
	if (unlikely(outer->interrupted || interrupt_was_sent(&self->interrupt, outer->number)))
		interrupt_own_job(self);
}
