#include "queue/admission.h"

#include <sys/param.h>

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

#define for_each_account(account, admission)                                                \
	for (struct account *account = atom_load(&(admission)->accounts, seq_cst); account; \
	     account = account->next)

void admission_init(struct admission *admission, struct event *bell)
{
	table_init(&admission->tallies, sizeof(struct tally));
	admission->bell = bell;
	atomic_init(&admission->budget, budget_pack((struct budget){ .epoch = -STEPS_BEFORE_WRAP }));
}

void admission_destroy(struct admission *admission)
{
	table_destroy(&admission->tallies);
}

void admission_add_account(struct admission *admission, struct account *account, _Atomic uint64_t *tail)
{
	account->tail = tail;
	account->next = atom_load(&admission->accounts, relaxed);
	while (!atom_cas(&admission->accounts, &account->next, account, seq_cst, relaxed))
		;
}

struct tally *admission_tally(struct admission *admission, int id)
{
	if (table_grow(&admission->tallies, (uint32_t)id + 1))
		return NULL;
	return table_at(&admission->tallies, (uint32_t)id);
}

static struct admission_totals sum_tallies(const struct admission *admission)
{
	struct admission_totals totals = { .completed = atom_load(&admission->outside.completed, acquire),
		                           .cancelled = atom_load(&admission->outside.cancelled, acquire) };

	for (uint32_t id = 0, count = table_count(&admission->tallies); id < count; id++) {
		const struct tally *tally = table_at(&admission->tallies, id);

		totals.completed += atom_load(&tally->completed, acquire);
		totals.cancelled += atom_load(&tally->cancelled, acquire);
	}
	return totals;
}

static uint64_t sum_finished(const struct admission *admission)
{
	struct admission_totals totals = sum_tallies(admission);

	return totals.completed + totals.cancelled;
}

static uint64_t sum_spent(const struct admission *admission)
{
	uint64_t spent = 0;

	for_each_account (account, admission)
		spent += atom_load(&account->spent, acquire);
	return spent;
}

uint64_t admission_outstanding(const struct admission *admission)
{
	uint64_t spent = sum_spent(admission);
	uint64_t finished = sum_finished(admission);

	return spent - MIN(finished, spent);
}

bool admission_is_quiet(const struct admission *admission)
{
	uint64_t finished = sum_finished(admission);

	return sum_spent(admission) == finished;
}

struct admission_totals admission_totals(const struct admission *admission)
{
	struct admission_totals totals = sum_tallies(admission);

	for_each_account (account, admission) {
		totals.submitted += atom_load(&account->accepted, acquire);
		totals.rejected += atom_load(&account->rejected, relaxed);
	}
	/* A job can finish before its submit has counted it. */
	totals.submitted = MAX(totals.submitted, totals.completed + totals.cancelled);
	return totals;
}

static void set_credit(struct account *account, uint32_t credit)
{
	uint64_t tail = atom_load(account->tail, seq_cst);

	while (tail_credit(tail) != credit &&
	       !atom_cas(account->tail, &tail, tail_with_credit(tail, credit), seq_cst, seq_cst))
		;
}

static uint64_t room_left(const struct admission *admission)
{
	uint64_t bound = atom_load(&admission->bound, seq_cst);
	uint64_t outstanding = admission_outstanding(admission);

	return bound - MIN(outstanding, bound);
}

/* A helper that comes too late revokes fresh credit, which the next recount finds again. */
static void finish_recount(struct admission *admission, struct budget budget)
{
	for_each_account (account, admission)
		set_credit(account, 0);
	budget_replace(admission, budget, budget_with_room(budget, room_left(admission)));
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

	atom_store(&admission->bound, bound, seq_cst);
	do
		seen = budget_load(admission);
	while (!recount(admission, seen, seen.gate));
	event_signal(&admission->room);
}

void admission_set_gate(struct admission *admission, enum gate gate)
{
	while (!recount(admission, budget_load(admission), gate))
		;
	event_signal(&admission->room);
}

enum gate admission_gate(const struct admission *admission)
{
	return budget_load(admission).gate;
}

/* Half of what is left is shared out, so that grants shrink to nothing as the pool fills. */
static bool draw_from_budget(struct admission *admission, struct account *account, struct budget budget,
                             uint32_t jobs)
{
	if (!account->has_drawn)
		atom_add(&admission->drawers, 1, relaxed);
	account->has_drawn = true;

	uint32_t left = budget.room - jobs;
	uint32_t share = left / (2 * atom_load(&admission->drawers, relaxed));
	if (account->holds_out)
		share = MAX(share, MIN(left, BATCH_JOBS));

	/* Credit is spent with no look at the gate, and a record can pass from an insider to anybody. */
	uint32_t credit = budget.gate == GATE_OPEN ? MIN(share, TAIL_MAX_CREDIT) : 0;

	/* Deposit first: a recount that starts after the CAS must find both the jobs and the credit. */
	account_spend(account, jobs);
	set_credit(account, credit);
	/* Pairs with the CAS in recount(). */
	if (budget_replace(admission, budget, budget_with_room(budget, left - credit)))
		return true;
	set_credit(account, 0);
	return false;
}

/* Near the bound grants are tiny, and each job writes the budget's line. This much room avoids that. */
static uint64_t room_to_spare(const struct admission *admission, const struct account *account)
{
	enum {
		SMALL_PART = 8
	};

	if (!account->holds_out)
		return 0;

	uint64_t full_grants = (uint64_t)atom_load(&admission->drawers, relaxed) * TAIL_MAX_CREDIT;
	uint64_t part_of_bound = atom_load(&admission->bound, relaxed) / SMALL_PART;
	return MIN(full_grants, part_of_bound);
}

static NOINLINE int admit_without_credit(struct admission *admission, struct account *account, uint32_t jobs,
                                         bool insider)
{
	for (unsigned losses = 0, waits = 0;;) {
		admission_withdraw(admission, account);

		struct budget budget = budget_load(admission);
		if (budget.gate < (insider ? GATE_INSIDERS : GATE_OPEN))
			return -ESHUTDOWN;
		/* Each helper reads every worker's count, so the one who began gets a moment to finish alone.
		 */
		if (budget.recounting && waits++ < RECOUNT_PATIENCE)
			thin_out(&losses);
		else if (budget.recounting)
			finish_recount(admission, budget);
		else if (budget.room >= jobs) {
			if (draw_from_budget(admission, account, budget, jobs))
				return 0;
			admission_withdraw(admission, account);
			thin_out(&losses);
		} else if (room_left(admission) >= jobs + room_to_spare(admission, account))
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

void admission_withdraw(struct admission *admission, struct account *account)
{
	if (atom_load(&account->spent, relaxed) == atom_load(&account->accepted, relaxed))
		return;
	account_spend(account, 0);
	/* Pairs with event_arm(): a waiter may have counted what we take back. */
	full_fence();
	admission_report(admission);
}

static void end_outside(struct admission *admission, _Atomic uint64_t *outcome, uint64_t jobs)
{
	atom_add(outcome, jobs, seq_cst);
	/* Pairs with event_arm(). */
	fence_after_rmw();
	admission_report(admission);
}

void admission_complete(struct admission *admission, uint64_t jobs)
{
	end_outside(admission, &admission->outside.completed, jobs);
}

void admission_cancel(struct admission *admission, uint64_t jobs)
{
	end_outside(admission, &admission->outside.cancelled, jobs);
}

void admission_report(struct admission *admission)
{
	bool stopping = admission_gate(admission) != GATE_OPEN;

	event_signal(&admission->room);
	if ((stopping || event_is_armed(&admission->quiet)) && admission_is_quiet(admission)) {
		event_signal(&admission->quiet);
		if (stopping)
			event_signal(admission->bell);
	}
}
