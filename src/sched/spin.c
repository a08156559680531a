/* When an idle worker spins, where, and for how long. Spinning saves a wake-up, and takes a CPU. */
#include "sched/internal.h"

/* Each job earns this much spinning, which is about what a sleep and a wake-up cost. Idle time uses it up. */
#define SPIN_PER_JOB QUAY_US(20)

/* The most that a worker can save, or owe. Gaps in a steady feed are shorter than this. */
#define MAX_SPIN_CREDIT QUAY_MS(2)

/* Every so often a spinner offers its CPU to others. If that takes far longer, it has had to share it. */
#define SPIN_ROUND QUAY_US(100)
#define SHARED_ROUND QUAY_US(500)

/* To move costs some 30 us, and with submitters on every CPU it gains nothing. */
#define MOVE_INTERVAL QUAY_MS(2)

static bool is_endless(const struct worker *self)
{
	return self->sched->settings->config.idle == QUAY_IDLE_SPIN;
}

void spin_add_credit(struct worker *self, uint64_t earned, uint64_t spent)
{
	int64_t credit = self->spin_credit + (int64_t)MIN(earned, MAX_SPIN_CREDIT);

	credit = MIN(credit, (int64_t)MAX_SPIN_CREDIT) - (int64_t)MIN(spent, 2 * MAX_SPIN_CREDIT);
	self->spin_credit = MAX(credit, -(int64_t)MAX_SPIN_CREDIT);
}

bool worker_leave_submitters_cpu(struct worker *self)
{
	if (likely(!is_on_submitters_cpu(self->sched)))
		return true;

	uint64_t now = clock_now();
	if (now < self->moved_at + MOVE_INTERVAL)
		return false;
	self->moved_at = now;
	return thread_leave_cpu(&self->sched->machine.home);
}

static bool may_spin(struct worker *self)
{
	struct permits *permits = &self->sched->permits;
	uint64_t jobs_run = interrupt_job_number(&self->interrupt) / 2;

	spin_add_credit(self, (jobs_run - self->jobs_credited) * SPIN_PER_JOB, 0);
	self->jobs_credited = jobs_run;
	if (!idle_spinners_allowed(&self->sched->idle) || (self->spin_credit <= 0 && !is_endless(self)))
		return false;
	if (unlikely(self->may_share_cpu) && load_holder_needs_this_cpu(self) && !is_endless(self)) {
		permit_revoke(permits, &self->permit, PERMIT_NONE);
		return false;
	}
	/* With other holders about, the CPU that it would move to may be one of theirs. */
	if (permits_held(permits) <= 1 && !worker_leave_submitters_cpu(self) && !is_endless(self))
		return false;
	return permit_state(&self->permit) == PERMIT_HELD ||
	       (is_endless(self) && permits_free(permits) + bitmap_has(&permits->holders, self->id) > 0);
}

static bool has_place(const struct worker *self)
{
	const struct idle *idle = &self->sched->idle;

	return self->spin_place < idle_spinners_allowed(idle) &&
	       idle_spinner(idle, self->spin_place) == self->mailbox;
}

/* A worker keeps its place between jobs unless another needs it, so a hot cycle writes no hint. */
static bool take_place(struct worker *self)
{
	struct idle *idle = &self->sched->idle;

	if (has_place(self))
		return true;
	for (int place = 0; place < idle_spinners_allowed(idle); place++) {
		struct mailbox *holder = idle_spinner(idle, place);

		if (mailbox_state(holder) != MAIL_SPINNING &&
		    atom_cas(&idle->spinners[place], &holder, self->mailbox, seq_cst, seq_cst)) {
			self->spin_place = place;
			return true;
		}
	}
	return false;
}

bool spin_begin(struct worker *self)
{
	if (!may_spin(self) || !take_place(self))
		return false;
	mailbox_become_ready(self->mailbox, MAIL_SPINNING);
	/* A spinner keeps its permit, so a hot cycle of hand-offs writes nothing but the mailbox. */
	permit_take(&self->sched->permits, &self->permit);
	return true;
}

bool spin_for_mail(struct worker *self)
{
	for (;; machine_remind(self->sched, clock_now())) {
		uint64_t spun,
		        time = is_endless(self) ? SPIN_ROUND : MIN(SPIN_ROUND, (uint64_t)self->spin_credit);
		bool has_mail = mailbox_poll(self->mailbox, time, &spun);

		spin_add_credit(self, 0, spun);
		if (has_mail || !has_place(self) || (!is_endless(self) && self->spin_credit <= 0))
			return has_mail;

		/* Nothing else would let an equal real-time thread run. */
		uint64_t before = clock_now();
		thread_yield();
		if (spun + (clock_now() - before) < SHARED_ROUND)
			continue;
		if (!is_endless(self))
			return false;
		thread_leave_cpu(&self->sched->machine.home);
	}
}
