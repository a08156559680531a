/*
 * The bound on jobs: src/queue/occupancy.c and admission.c.
 *
 * Two submitters spend credit, draw from the budget, recount and withdraw, while a worker finishes their jobs.
 * The accounts share one subtotal, and the worker's tally has another. The pool never holds more than its
 * bound. A call is refused only if, at some moment of it, unreported jobs and other calls filled the pool. And a
 * reading of the finished jobs is never below one that was over before it began.
 *
 * The store of a job's end waits in a buffer until a fence. The gate, a bound that moves, batches and
 * submitters that hold out are left out.
 *
 * Guards:
 *   NO_TOKEN              store a sum although the subtotal was invalidated meanwhile
 *   NO_OWN_TOKEN          take another reader's token for our own
 *   NO_LOSER_INVALIDATES  leave the sum of a reader that took our place
 *   NO_CREDIT_TEST        keep the sum of accounts that have credit
 *   NO_JOB_FENCE          invalidate before the job's end is visible
 *   NO_DEPOSIT_REPORT     draw without invalidating
 *   NO_WITHDRAW_REPORT    withdraw without invalidating
 *   NO_REVOKE             recount without taking credit back
 */
#include "steps.pml"

#define BOUND 2
#define CALLS 2
#define ACCOUNTS 0
#define TALLIES 1

/* A subtotal is 0, a sum or a token. */
#define holds_sum(word) ((word) & 1)
#define token (2 * me + 2)
byte subtotal[2];

byte spent[2], credit[2], completed;

/* The budget. With its epoch no value comes twice, so a CAS succeeds only if nobody has written since the load. */
byte room = BOUND;
bool recounting, is_as_seen[2];

bool buffered_end;

/* For the checks. */
byte unfinished, claims, best_reading;
bool was_full[2], in_call[2];

inline invalidate(shard) { step; when(subtotal[shard], step; subtotal[shard] = 0) }

#if defined(NO_TOKEN)
#define may_store(shard) true
#elif defined(NO_OWN_TOKEN)
#define may_store(shard) (subtotal[shard] && !holds_sum(subtotal[shard]))
#else
#define may_store(shard) (subtotal[shard] == token)
#endif

inline read_account(id)
{
	step;
#ifndef NO_CREDIT_TEST
	has_credit = (has_credit || credit[id]);
#endif
	minor_step; sum = sum + spent[id]
}

inline counters_sum(shard)
{
	if
	:: holds_sum(subtotal[shard]) -> sum = subtotal[shard] / 2
	:: else ->
		step; subtotal[shard] = token;
		if :: shard == ACCOUNTS -> read_account(0); read_account(1) :: else -> step; sum = completed fi;
		when(!has_credit, step);
		if
		:: !has_credit && may_store(shard) -> subtotal[shard] = 2 * sum + 1
		:: else ->
#ifndef NO_LOSER_INVALIDATES
			invalidate(shard)
#else
			when(has_credit, invalidate(shard))
#endif
		fi;
		has_credit = false
	fi
}

/* Leaves its result in `free`. */
inline occupancy_room()
{
	step; counters_sum(ACCOUNTS);
	free = sum; sum = 0;
	step; floor = best_reading; counters_sum(TALLIES);
	assert(sum >= floor);
	when(sum > best_reading, best_reading = sum);
	free = (free <= sum -> BOUND : (free - sum >= BOUND -> 0 : BOUND - free + sum));
	sum = 0; floor = 0
}

inline withdraw()
{
	if
	:: spent[me] != accepted ->
		step; spent[me] = accepted;
#ifndef NO_WITHDRAW_REPORT
		invalidate(ACCOUNTS)
#endif
	:: else
	fi
}

inline set_budget(new_room, new_recounting)
{
	room = new_room; recounting = new_recounting; is_as_seen[1 - me] = false
}

inline note_claims()
{
	when(claims > BOUND, was_full[0] = in_call[0]; was_full[1] = in_call[1])
}

active [2] proctype submitter()
{
	byte me, calls, accepted, sum, free, floor;
	bool has_credit;

	atomic {
	me = _pid - 1;
call:
	in_call[me] = true; claims++; note_claims();
	when(credit[me], step; spent[me] = accepted + 1; step; when(credit[me], credit[me]--; goto accept));
retry:
	is_as_seen[me] = false; free = 0;
	withdraw();
	step; is_as_seen[me] = true;
	if
	:: recounting
	:: !recounting && room ->
		/* The grant is all that is left, or nothing. */
		if :: free = room - 1 :: true fi;
		step; spent[me] = accepted + 1;
		when(credit[me] != free, minor_step; credit[me] = free);
#ifndef NO_DEPOSIT_REPORT
		invalidate(ACCOUNTS);
#endif
		step; when(is_as_seen[me], set_budget(room - 1 - free, false); goto accept);
		minor_step; credit[me] = 0;
		goto retry
	:: else ->
		occupancy_room();
		when(!free, assert(was_full[me]); claims--; goto done);
		free = 0;
		step; when(!is_as_seen[me], goto retry);
		set_budget(0, true)
	fi;

	/* finish_recount() */
#ifndef NO_REVOKE
	step; when(!holds_sum(subtotal[ACCOUNTS]), step; credit[0] = 0; minor_step; credit[1] = 0);
#endif
	occupancy_room();
	step; when(is_as_seen[me], set_budget(free, false));
	goto retry;

accept:
	accepted++; unfinished++;
	assert(unfinished <= BOUND);
done:
	in_call[me] = false; was_full[me] = false;
	is_as_seen[me] = false; free = 0;
	calls++;
	when(calls < CALLS, step; goto call)
	}
}

active proctype worker()
{
end:	atomic {
end_idle:
	do
	:: unfinished ->
		unfinished--;
#ifdef NO_JOB_FENCE
		buffered_end = true;
#else
		completed++;
#endif
		invalidate(TALLIES);
		!buffered_end;
		claims--;
		step
	od
	}
}

#ifdef NO_JOB_FENCE
active proctype memory()
{
end:	do :: atomic { buffered_end -> completed++; buffered_end = false } od
}
#endif
