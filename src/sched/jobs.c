/* A worker running jobs: the loop in which it spends its life under load. */
#include "sched/steps.h"

#include "os/probe.h"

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

static NOINLINE void call_timed(struct worker *self, struct quay_job job)
{
	uint64_t began = clock_now();

	job.fn(job.arg);
	seat_note_contested_job(&self->seat, clock_now() - began);
}

static ALWAYS_INLINE void run_claimed(struct worker *self, struct quay_job job, bool was_contested)
{
	admission_report_room(&self->sched->admission);
	begin_job(self, job, &self->tally->completed);
	if (unlikely(was_contested))
		call_timed(self, job);
	else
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
		run_claimed(self, slot_read(&slots[claimed++]), false);
		/* Pairs with call_off_sprint(): it sees the job end, or we see its tick. */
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
	seat_note_own_jobs(&self->seat, self->taker.found);
	return true;
}

void worker_run_jobs(struct worker *self, struct quay_job job)
{
	struct sched *sched = self->sched;

	if (unlikely(sched_is_aborting(sched))) {
		worker_run_admitted(self, job);
		return;
	}
	do {
		/* Pairs with event_arm() and interrupt_send(): they see the last job end, or we see them. */
		fence_after_rmw();
		interrupt_clean_up(&self->interrupt);
		run_claimed(self, job, run_queue_met_rival(&self->taker));
		if (self->taker.found > MIN_SPRINT && seat_may_sprint(&sched->seats, &self->seat) &&
		    !needs_attention(self) && !sprint(self))
			return;
	} while (!needs_attention(self) && claim_next(self, &job));
}

void worker_count_out_job(struct worker *self)
{
	sprint_end(&self->taker.sprint);
	if (worker_is_in_job(self))
		end_job(self);
}
