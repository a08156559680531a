#include "queue/admission.h"

/* So many back-offs are some microseconds, about what a recount over 64 cores takes. */
#define RECOUNT_PATIENCE 5u

/* The budget word. The epoch changes with each recount, and between two the room only falls. */
struct budget {
	unsigned room : 29;
	unsigned recounting : 1;
	unsigned gate : 2;
	uint32_t epoch;
};

union budget_word {
	struct budget fields;
	uint64_t word;
};

static uint64_t budget_pack(struct budget budget)
{
	return (union budget_word){ .fields = budget }.word;
}

static struct budget budget_load(const struct admission *admission)
{
	return (union budget_word){ .word = atom_load(&admission->budget, seq_cst) }.fields;
}

static bool budget_replace(struct admission *admission, struct budget seen, struct budget wanted)
{
	uint64_t word = budget_pack(seen);

	return atom_cas(&admission->budget, &word, budget_pack(wanted), seq_cst, seq_cst);
}

static struct budget budget_with_room(struct budget budget, uint64_t room)
{
	return (struct budget){ .room = room & 0x1fffffff, .gate = budget.gate, .epoch = budget.epoch };
}

int admission_init(struct admission *admission, uint32_t max_accounts, struct event *bell)
{
	occupancy_init(&admission->occupancy);
	admission->bell = bell;
	atomic_init(&admission->budget, budget_pack((struct budget){ .epoch = -STEPS_BEFORE_WRAP }));
	return waiters_init(&admission->waiters, &admission->occupancy, max_accounts);
}

void admission_destroy(struct admission *admission)
{
	waiters_destroy(&admission->waiters);
	occupancy_destroy(&admission->occupancy);
}

/* A helper that comes too late revokes fresh credit, which the next recount finds again. */
static void finish_recount(struct admission *admission, struct budget budget)
{
	atom_store(&admission->rivals, occupancy_revoke_credit(&admission->occupancy), relaxed);
	budget_replace(admission, budget, budget_with_room(budget, occupancy_room(&admission->occupancy)));
}

static bool recount(struct admission *admission, struct budget seen, enum gate gate)
{
	struct budget recounting = { .recounting = true, .gate = gate & 3u, .epoch = seen.epoch + 1 };

	if (!budget_replace(admission, seen, recounting))
		return false;
	finish_recount(admission, recounting);
	return true;
}

void admission_set_bound(struct admission *admission, uint32_t bound)
{
	struct budget seen;

	atom_store(&admission->occupancy.bound, bound, seq_cst);
	do
		seen = budget_load(admission);
	while (!recount(admission, seen, seen.gate));
	/* Jobs that wait may now be on the last threads that could make room, and must find that out. */
	if (atom_load(&admission->waiters.tied_up, seq_cst))
		waiters_wake_all(&admission->waiters);
	else
		waiters_wake_for_room(&admission->waiters);
}

void admission_set_gate(struct admission *admission, enum gate gate)
{
	while (!recount(admission, budget_load(admission), gate))
		;
	waiters_wake_all(&admission->waiters);
}

enum gate admission_gate(const struct admission *admission)
{
	return budget_load(admission).gate;
}

/* Shows `jobs` as spent, and `credit` as held, to every later reader of the occupancy. */
static void deposit(struct account *account, uint32_t jobs, uint32_t credit)
{
	account_spend(account, jobs);
	/* Pairs with the fences in sum_shard() and waiters_join(), and with event_arm(). */
	if (account_set_credit(account, credit))
		fence_after_rmw();
	else
		full_fence();
	subtotal_invalidate(account->subtotal);
}

static uint32_t drawers(const struct admission *admission)
{
	return MAX(atom_load(&admission->rivals, relaxed), 1);
}

/* Half of what is left is shared out, so that grants shrink to nothing as the pool fills. */
static bool draw_from_budget(struct admission *admission, struct account *account, struct budget budget,
                             uint32_t jobs)
{
	uint32_t left = budget.room - jobs;
	uint32_t share = left / (2 * drawers(admission));
	if (account->holds_out)
		share = MAX(share, MIN(left, BATCH_JOBS));

	/* Credit is spent with no look at the gate, and a record can pass from an insider to anybody. */
	uint32_t credit = budget.gate == GATE_OPEN ? MIN(share, TAIL_MAX_CREDIT) : 0;

	/* Deposit first: a recount that starts after the CAS must find both the jobs and the credit. */
	deposit(account, jobs, credit);
	/* Pairs with the CAS in recount(). */
	if (budget_replace(admission, budget, budget_with_room(budget, left - credit)))
		return true;
	account_set_credit(account, 0);
	return false;
}

/* Near the bound grants are tiny, and each job writes the budget's line. This much room avoids that. */
static uint64_t room_to_spare(const struct admission *admission, const struct account *account)
{
	enum {
		FEWEST_GRANTS = 8,
		SMALL_PART = 8
	};

	if (!account->holds_out)
		return 0;

	uint64_t full_grants = (uint64_t)MAX(drawers(admission), FEWEST_GRANTS) * TAIL_MAX_CREDIT;
	uint64_t part_of_bound = atom_load(&admission->occupancy.bound, relaxed) / SMALL_PART;
	return MIN(full_grants, part_of_bound);
}

static NOINLINE int admit_without_credit(struct admission *admission, struct account *account, uint32_t jobs,
                                         bool insider)
{
	for (unsigned losses = 0, waits = 0;;) {
		admission_withdraw(admission, account);

		struct budget budget = budget_load(admission);
		if (gate_is_shut(budget.gate, insider))
			return -ESHUTDOWN;
		/* Helpers slow each other down, so the one who began gets a moment to finish alone. */
		if (budget.recounting && waits++ < RECOUNT_PATIENCE)
			thin_out(&losses);
		else if (budget.recounting)
			finish_recount(admission, budget);
		else if (budget.room >= jobs) {
			if (draw_from_budget(admission, account, budget, jobs))
				return 0;
			admission_withdraw(admission, account);
			thin_out(&losses);
		} else if (occupancy_room(&admission->occupancy) >= jobs + room_to_spare(admission, account))
			recount(admission, budget, budget.gate);
		else
			return -EAGAIN;
	}
}

int admission_admit(struct admission *admission, struct account *account, uint32_t jobs, bool insider)
{
	uint64_t tail = atom_load(account->tail, relaxed);

	while (tail_credit(tail) >= jobs) {
		account_spend(account, jobs);
		if (atom_cas(account->tail, &tail, tail_after_spending(tail, jobs), release, relaxed))
			return 0;
	}
	return admit_without_credit(admission, account, jobs, insider);
}

/* Tells those who wait for room, or for quiet, that there are fewer jobs. Call it after a full fence. */
static void tell_waiters(struct admission *admission)
{
	bool stopping = admission_gate(admission) != GATE_OPEN;

	if (waiters_are_queued(&admission->waiters))
		waiters_wake_for_room(&admission->waiters);
	if ((stopping || event_is_armed(&admission->quiet)) && occupancy_is_zero(&admission->occupancy)) {
		event_signal(&admission->quiet);
		if (stopping)
			event_signal(admission->bell);
	}
}

void admission_withdraw(struct admission *admission, struct account *account)
{
	if (atom_load(&account->spent, relaxed) == atom_load(&account->accepted, relaxed))
		return;
	account_spend(account, 0);
	/* Pairs with waiters_join() and event_arm(): a waiter may have counted what we take back. */
	full_fence();
	subtotal_invalidate(account->subtotal);
	tell_waiters(admission);
}

static void end_outside(struct admission *admission, _Atomic uint64_t *outcome, uint64_t jobs)
{
	atom_add(outcome, jobs, seq_cst);
	/* Pairs with waiters_join() and event_arm(). */
	fence_after_rmw();
	tell_waiters(admission);
}

void admission_end_exempt(struct admission *admission)
{
	end_outside(admission, &admission->occupancy.exempt_ended, 1);
}

void admission_complete(struct admission *admission, uint64_t jobs)
{
	end_outside(admission, &admission->occupancy.outside.completed, jobs);
}

void admission_cancel(struct admission *admission, uint64_t jobs)
{
	end_outside(admission, &admission->occupancy.outside.cancelled, jobs);
}

void admission_report(struct admission *admission, struct tally *tally)
{
	subtotal_invalidate(tally->subtotal);
	tell_waiters(admission);
}
