#include "queue/occupancy.h"

/* Counters in a shard. With 1000 threads, a sum reads about as many subtotals as one shard has counters. */
#ifndef SHARD_SIZE
#define SHARD_SIZE 32u
#endif

_Static_assert(TABLE_FIRST_CHUNK % SHARD_SIZE == 0, "a shard must be contiguous");

/* A subtotal word is 0 if invalid, odd if it holds a sum, and else the token of a thread that is summing. */
static bool holds_sum(uint64_t word)
{
	return word & 1;
}

/* Adds up `count` items. False if the sum may change with no invalidation. */
typedef bool (*shard_reader)(const void *items, uint32_t count, uint64_t *sum);

static void counters_init(struct counters *counters, size_t item_size)
{
	table_init(&counters->items, item_size);
	table_init(&counters->subtotals, sizeof(uint64_t));
}

static void counters_destroy(struct counters *counters)
{
	table_destroy(&counters->items);
	table_destroy(&counters->subtotals);
}

static _Atomic uint64_t *subtotal_of(const struct counters *counters, uint32_t id)
{
	return table_at(&counters->subtotals, id / SHARD_SIZE);
}

static void *counters_add(struct counters *counters, uint32_t id)
{
	if (table_grow(&counters->subtotals, id / SHARD_SIZE + 1) || table_grow(&counters->items, id + 1))
		return NULL;
	return table_at(&counters->items, id);
}

static NOINLINE uint64_t sum_shard(const struct counters *counters, uint32_t first, shard_reader read)
{
	_Atomic uint64_t *subtotal = subtotal_of(counters, first);
	uint64_t sum = 0, token = (uintptr_t)&sum;

	atom_swap(subtotal, token, seq_cst);
	/* Pairs with the fence before subtotal_invalidate(): we see the change, or it removes our token. */
	fence_after_rmw();

	uint32_t count = MIN(table_count(&counters->items) - first, SHARD_SIZE);
	/* Whoever took our place may have read less than we did, and no later reader may be told that. */
	if (!read(table_at(&counters->items, first), count, &sum) ||
	    !atom_cas(subtotal, &token, 2 * sum + 1, seq_cst, relaxed))
		subtotal_invalidate(subtotal);
	return sum;
}

static ALWAYS_INLINE uint64_t counters_sum(const struct counters *counters, shard_reader read)
{
	uint64_t sum = 0;
	const _Atomic uint64_t *subtotal = NULL;

	for (uint32_t first = 0, count = table_count(&counters->items); first < count; first += SHARD_SIZE) {
		/* To find an item costs more than to read it, and so many are always neighbours. */
		subtotal = first % (SHARD_SIZE * TABLE_FIRST_CHUNK) ? subtotal + 1
		                                                    : subtotal_of(counters, first);

		uint64_t word = atom_load(subtotal, seq_cst);

		sum += holds_sum(word) ? word / 2 : sum_shard(counters, first, read);
	}
	return sum;
}

void occupancy_init(struct occupancy *occupancy)
{
	counters_init(&occupancy->tallies, sizeof(struct tally));
	counters_init(&occupancy->accounts, sizeof(struct account *));
}

void occupancy_destroy(struct occupancy *occupancy)
{
	counters_destroy(&occupancy->tallies);
	counters_destroy(&occupancy->accounts);
}

int occupancy_add_account(struct occupancy *occupancy, struct account *account, _Atomic uint64_t *tail)
{
	account->id = atom_add(&occupancy->next_account, 1, relaxed);

	_Atomic(struct account *) *place = counters_add(&occupancy->accounts, account->id);
	if (!place)
		return -ENOMEM;
	account->tail = tail;
	account->subtotal = subtotal_of(&occupancy->accounts, account->id);
	atom_store(place, account, seq_cst);
	return 0;
}

/* NULL for one that is still being added, or failed to be. */
struct account *occupancy_account(const struct occupancy *occupancy, uint32_t id)
{
	return atom_load((_Atomic(struct account *) *)table_at(&occupancy->accounts.items, id), seq_cst);
}

struct tally *occupancy_add_tally(struct occupancy *occupancy, int id)
{
	struct tally *tally = counters_add(&occupancy->tallies, (uint32_t)id);

	if (tally)
		tally->subtotal = subtotal_of(&occupancy->tallies, (uint32_t)id);
	return tally;
}

static bool read_tallies(const void *items, uint32_t count, uint64_t *sum)
{
	for (uint32_t i = 0; i < count; i++)
		*sum += tally_finished((const struct tally *)items + i);
	return true;
}

static bool read_accounts(const void *items, uint32_t count, uint64_t *sum)
{
	bool has_credit = false;

	for (uint32_t i = 0; i < count; i++) {
		struct account *account = atom_load((_Atomic(struct account *) const *)items + i, seq_cst);

		/* The credit first: with none left, `spent` covers all that it paid for. */
		has_credit |= account && tail_credit(atom_load(account->tail, seq_cst));
		*sum += account ? atom_load(&account->spent, acquire) : 0;
	}
	return !has_credit;
}

uint64_t occupancy_finished(const struct occupancy *occupancy)
{
	return tally_finished(&occupancy->outside) + counters_sum(&occupancy->tallies, read_tallies);
}

uint64_t occupancy_jobs(const struct occupancy *occupancy)
{
	uint64_t spent = counters_sum(&occupancy->accounts, read_accounts);
	uint64_t finished = occupancy_finished(occupancy);

	return spent - MIN(finished, spent);
}

uint64_t occupancy_room(const struct occupancy *occupancy)
{
	uint64_t bound = atom_load(&occupancy->bound, seq_cst);
	uint64_t jobs = occupancy_jobs(occupancy);

	return bound - MIN(jobs, bound);
}

uint64_t occupancy_exempt(const struct occupancy *occupancy)
{
	uint64_t ended = atom_load(&occupancy->exempt_ended, seq_cst);

	return atom_load(&occupancy->exempt_begun, seq_cst) - ended;
}

bool occupancy_is_zero(const struct occupancy *occupancy)
{
	uint64_t ended = atom_load(&occupancy->exempt_ended, seq_cst);
	uint64_t finished = occupancy_finished(occupancy);

	return counters_sum(&occupancy->accounts, read_accounts) == finished &&
	       atom_load(&occupancy->exempt_begun, seq_cst) == ended;
}

static void add_tally(struct job_totals *totals, const struct tally *tally)
{
	totals->completed += tally_completed(tally);
	totals->cancelled += atom_load(&tally->cancelled, acquire);
	totals->timers_completed += atom_load(&tally->timers_completed, acquire);
}

struct job_totals occupancy_totals(const struct occupancy *occupancy)
{
	const struct counters *tallies = &occupancy->tallies;
	uint32_t workers = table_count(&tallies->items);
	struct job_totals totals = { 0 };

	add_tally(&totals, &occupancy->outside);
	for (uint32_t id = 0; id < workers; id++)
		add_tally(&totals, table_at(&tallies->items, id));
	/* Whoever has seen a job counted here must find its room, even before its worker has said so. */
	for (uint32_t first = 0; first < workers; first += SHARD_SIZE)
		subtotal_invalidate(subtotal_of(tallies, first));

	for (uint32_t id = 0, count = table_count(&occupancy->accounts.items); id < count; id++) {
		const struct account *account = occupancy_account(occupancy, id);

		totals.submitted += account ? atom_load(&account->accepted, acquire) : 0;
		totals.rejected += account ? atom_load(&account->rejected, relaxed) : 0;
	}
	/* A job can finish before its submit has counted it. */
	totals.submitted = MAX(totals.submitted, totals.completed + totals.cancelled);
	return totals;
}

bool account_set_credit(struct account *account, uint32_t credit)
{
	for (uint64_t tail = atom_load(account->tail, seq_cst); tail_credit(tail) != credit;)
		if (atom_cas(account->tail, &tail, tail_with_credit(tail, credit), seq_cst, seq_cst))
			return true;
	return false;
}

uint32_t occupancy_revoke_credit(struct occupancy *occupancy)
{
	uint32_t count = table_count(&occupancy->accounts.items), revoked = 0;

	for (uint32_t first = 0; first < count; first += SHARD_SIZE) {
		if (holds_sum(atom_load(subtotal_of(&occupancy->accounts, first), seq_cst)))
			continue;
		for (uint32_t id = first; id < MIN(first + SHARD_SIZE, count); id++) {
			struct account *account = occupancy_account(occupancy, id);

			revoked += account && account_set_credit(account, 0);
		}
	}
	return revoked;
}
