/*
 * Submitters that sleep for room: src/queue/waiters.c, as queue_in_turn() uses it. room.pml checks the count of
 * free places, which is one variable here.
 *
 * Three waiters find the pool full. One may time out at any moment, leave its entry on the ring, and come back.
 * A worker frees places, and may stop for good after any. When nothing can move, no waiter sleeps while a place
 * is free, and the counts are exact. No waiter is on the ring twice.
 *
 * A wake-up needs a place that no woken waiter has spoken for. So those who are woken never outnumber the places
 * that have been freed and not taken by a woken waiter that has left.
 *
 * The store of a job's end waits in a buffer until a fence.
 *
 * Guards:
 *   NO_JOB_FENCE     look for waiters before the room is visible
 *   NO_JOIN_CHECK    join, and not look for room
 *   NO_LEAVE_CHECK   leave without passing an unused place on
 *   NO_WOKEN_COUNT   wake whenever there is room
 *   NO_WOKEN_CAS     count a waiter as woken although another waker has just done so
 *   NO_COUNT_OF_LEAVERS  let that CAS succeed after a waiter has been woken and has left
 *   NO_UNDO          count a waiter that has gone as woken
 *   NO_REUSE         come back with a second entry
 */
#include "steps.pml"

#define WAITERS 3
#define PLACES 2

mtype = { NONE, QUEUED, GONE, WOKEN };
mtype state[WAITERS] = NONE;
chan ring = [WAITERS + 1] of { byte };
byte queued, woken, room;
bool buffered_end;

/* A thread is lapped if a woken waiter has left since it read `woken`, whose high half shows that. */
byte places, counting, lapped;

#define own_bit (1 << _pid)

inline end_count() { seen = 0; counting = counting & ~own_bit; lapped = lapped & ~own_bit }

inline wake_oldest()
{
	step;
	if
	:: ring ? entry ->
		step; queued--;
		step;
		if
		:: state[entry] == QUEUED -> state[entry] = WOKEN
		:: else ->
			assert(state[entry] == GONE);
			state[entry] = NONE; entry = 0;
#ifndef NO_UNDO
			step; woken--
#endif
		fi;
		entry = 0
	:: empty(ring) -> step; woken--
	fi
}

inline wake_for_room()
{
	do
	:: step; when(len(ring) == 0, break);
		minor_step; seen = woken; counting = counting | own_bit;
		step;
#ifdef NO_WOKEN_COUNT
		when(room == 0, break);
#else
		when(room <= seen, break);
#endif
		step;
#ifdef NO_WOKEN_CAS
		seen = woken;
#endif
#ifdef NO_COUNT_OF_LEAVERS
		lapped = lapped & ~own_bit;
#endif
		if
		:: woken == seen && !(lapped & own_bit) -> woken++; assert(woken <= places); end_count(); wake_oldest()
		:: else -> end_count()
		fi
	od;
	end_count()
}

active [WAITERS] proctype waiter()
{
	byte me = _pid - 1, entry, seen;
	bool may_time_out, has_place, is_late;

	atomic {
	may_time_out = (me == 0);
join:
#ifdef NO_REUSE
	is_late = false;
#else
	is_late = (state[me] == GONE);
#endif
	state[me] = QUEUED;
	when(!is_late, minor_step; queued++; step; assert(!(ring ?? [eval(me)])); ring ! me);
	is_late = false;
#ifndef NO_JOIN_CHECK
	wake_for_room();
#endif
	step;
end_sleep:
	if :: state[me] != QUEUED :: may_time_out -> may_time_out = false; is_late = true fi;
	when(room, room--; has_place = true);

	step;
	if
	:: state[me] == QUEUED -> state[me] = GONE
	:: else ->
		state[me] = NONE;
		minor_step; woken--;
		when(has_place, places--);
		lapped = counting;
#ifndef NO_LEAVE_CHECK
		wake_for_room()
#endif
	fi;
	if :: !has_place -> step; goto join :: has_place || is_late fi;
	has_place = false; is_late = false; may_time_out = false
	}
}

active proctype worker()
{
	byte freed, entry, seen;

	atomic {
	do
	:: freed++; places++;
#ifdef NO_JOB_FENCE
		buffered_end = true;
#else
		room++;
#endif
		step; when(queued, wake_for_room());
		!buffered_end;
		if :: freed < PLACES -> step :: break fi
	od;
	freed = 0
	}
}

#ifdef NO_JOB_FENCE
active proctype memory()
{
end:	do :: atomic { buffered_end -> room++; buffered_end = false } od
}
#endif

active proctype audit()
{
	byte i;

	atomic {
		timeout;
		assert(woken == 0 && queued == len(ring));
		for (i : 0 .. WAITERS - 1) { assert(state[i] != QUEUED || room == 0) }
	}
}
