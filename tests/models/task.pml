/*
 * A task's state word and its slot: src/task/record.h and slots.h, as submit.c, run.c, cancel.c and wait.c use them.
 *
 * The owner submits one task, sleeps until it is back, does both again, and frees it. The second flight refills
 * the first one's slot if that is empty. A worker has the entries. At any moment one thread cancels the task, and
 * a job waits for it, running it if it can. The task is not freed during their calls.
 *
 * Each flight has one holder and comes back once. Nobody touches the task once it is freed. A flight does not run
 * if a cancel of it gave 0, and runs if nobody cancelled it. No sleeper is left behind, and no slot or entry.
 *
 * A CAS loop that only retries is one step here. The job's naps are left out, so they hide no lost wake-up.
 *
 * Guards:
 *   NO_VERSION       fill a slot with the same word each time
 *   NO_FLIGHT_CHECK  trust a place without reading the state again
 *   NO_MARK_CHECK    run a task that was cancelled after it left its slot
 *   NO_REFILL_CAS    refill a slot whose entry a worker has just reached
 *   NO_AWAITED_CAS   set AWAITED and sleep, although the state has changed
 */
#include "steps.pml"

#define FLIGHTS 2

#define BACK 0
#define QUEUED 1
#define RUNNING 2
#define LEAVING 3
#define CANCELLED 4
#define AWAITED 8
#define phase_of(s) ((s) & 3)
#define in_phase(s, phase) ((s) & ~3 | (phase))
#define flight_of(s) ((s) >> 4)

/* A slot's word. A full one is FULL plus its version. */
#define FREE 0
#define EMPTY 1
#define FULL 2

/* A place is a slot and the word that it is filled with. */
#define NOWHERE 0
#define place_slot(p) ((p) >> 3)
#define place_word(p) ((p) & 7)

byte state, place, event, slot[FLIGHTS];
chan entries = [FLIGHTS] of { byte };

/* For the checks alone. The sets have a bit for each flight. */
byte callers, back, ran, marked, promised;
bool is_held, is_freed;

#define this_flight (1 << flight_of(state))
#define touch step; assert(!is_freed)

inline hold() { assert(!is_held && phase_of(state) == QUEUED); is_held = true }

inline task_let_go()
{
	touch;
	assert(!(back & this_flight) && ((ran | marked) & this_flight));
	back = back | this_flight; is_held = false;
	seen = state & AWAITED;
	state = in_phase(state & ~AWAITED, BACK);
	when(seen, seen = 0; step; when(event & 1, event++))
}

inline take_turn()
{
	hold();
	touch; place = NOWHERE;
	touch;
	if
#ifndef NO_MARK_CHECK
	:: state & CANCELLED -> touch; state = in_phase(state, LEAVING)
#endif
	:: else -> state = in_phase(state, RUNNING); ran = ran | this_flight
	fi;
	task_let_go()
}

/* task_place(), slot_find() and slot_take(), for the flight that `seen` names. `found` says whether it has the task. */
inline take_early()
{
	touch; found = place;
#ifndef NO_FLIGHT_CHECK
	touch; when(flight_of(state) != flight_of(seen) || phase_of(state) == BACK, found = NOWHERE);
#endif
	when(found, step; when(slot[place_slot(found)] != place_word(found), found = NOWHERE));
	when(found, step; if :: slot[place_slot(found)] == place_word(found) -> slot[place_slot(found)] = EMPTY
	                     :: else -> found = NOWHERE fi)
}

inline await_task()
{
	step; event = event | 1; key = event;
	touch;
#ifdef NO_AWAITED_CAS
	seen = state;
#endif
	when(state == seen, state = state | AWAITED; seen = 0; step; event != key);
	key = 0
}

active proctype owner()
{
	byte flight, index, word, seen, key;
	bool is_refill;

	atomic {
	for (flight : 1 .. FLIGHTS) {
		step;
		is_refill = (flight > 1 && slot[0] == EMPTY);
		index = (is_refill -> 0 : flight - 1);
#ifdef NO_VERSION
		word = FULL;
#else
		word = FULL + flight;
#endif
		step; place = index << 3 | word;
		step; state = flight << 4 | QUEUED;
		step;
#ifndef NO_REFILL_CAS
		when(is_refill && slot[index] != EMPTY, is_refill = false; step);
#endif
		slot[index] = word;
		when(!is_refill, step; entries ! index);
		index = 0; word = 0; is_refill = false;
		do
		:: step; seen = state; when(phase_of(seen) == BACK, break); await_task()
		od;
		seen = 0
	}
	step; callers == 0; is_freed = true
	}
}

active proctype worker()
{
	byte index, seen;

end:	do
	:: atomic {
		entries ? index;
		step; seen = slot[index]; assert(seen != FREE); slot[index] = FREE; index = 0;
		when(seen >= FULL, seen = 0; take_turn());
		seen = 0
	}
	od
}

active proctype canceller()
{
	byte seen, found;

end:	atomic {
	!is_freed && phase_of(state) != BACK; callers++;
	seen = state;
	when(phase_of(state) != RUNNING, promised = promised | this_flight);
	when(phase_of(state) != LEAVING, state = state | CANCELLED; marked = marked | this_flight);
	when(phase_of(seen) == QUEUED, take_early());
	seen = 0;
	when(found, found = 0; hold(); touch; state = in_phase(state, LEAVING) | CANCELLED; task_let_go());
	callers--
	}
}

active proctype waiter()
{
	byte seen, found, key;

end:	atomic {
	!is_freed && phase_of(state) != BACK; callers++;
	do
	:: seen = state; when(phase_of(seen) == BACK, break);
		when(phase_of(seen) == QUEUED, take_early());
		if :: found -> found = 0; seen = 0; take_turn() :: else -> await_task() fi;
		seen = 0; touch
	od;
	seen = 0; callers--
	}
}

active proctype audit()
{
	atomic {
		timeout;
		assert(is_freed && back == (2 << FLIGHTS) - 2 && !(ran & promised));
		assert(slot[0] == FREE && slot[1] == FREE)
	}
}
