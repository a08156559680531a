/*
 * A strand's word, its stack and its line: src/task/strand.c.
 *
 * The owner pushes three tasks, of which the last may be a timer, and destroys the strand as soon as it may. One
 * worker takes its entries from the run queue and one from the urgent queue, and either may leave after any task.
 * A cancel takes any task out of its slot, and prunes. A waiter for the second task enters the strand or promotes
 * it, and tries only once.
 *
 * One thread is inside at a time, and tasks run in order. The strand is never twice in one queue. No task and no slot
 * is stranded. The strand is freed once, and not touched afterwards.
 *
 * A CAS loop that only retries is one step here.
 *
 * Guards:
 *   NO_LEAVE_CHECK   leave although a task has been pushed since the last peek
 *   NO_PRUNE_LOCK    gather the stack during a prune
 *   NO_PRUNE_ENTRY   end a prune without queueing the strand for those whom it kept out
 *   NO_IN_USE_CHECK  enter a strand that is idle
 *   NO_PIN           free the strand while a waiter is about to enter
 */
#include "steps.pml"

#define TASKS 3
#define AWAITED_TASK 2

#define QUEUED 1
#define URGENT 2
#define ENTERED 4
#define PRUNING 8
#define DESTROYED 16
#define IN_USE (QUEUED | URGENT | ENTERED | PRUNING)

/* The strand's word is these three. Task n has slot n. */
byte flags, top, pushes;

#define FREE 0
#define FULL 1
#define EMPTY 2

byte slot[TASKS + 1], next[TASKS + 1], oldest, gone, pins;
byte in_queues; /* QUEUED and URGENT, for the queues that hold the strand */

/* For the checks alone. */
byte last_run;
bool is_inside, is_freed;

#define touch step; assert(!is_freed)

#ifdef NO_PRUNE_LOCK
#define can_gather (top != 0)
#else
#define can_gather (top && !(flags & PRUNING))
#endif

inline send_entry()
{
	when(entry, touch; assert(!(in_queues & entry)); in_queues = in_queues | entry; entry = 0)
}

inline free_if_unused()
{
	if
	:: (flags & (DESTROYED | IN_USE)) == DESTROYED ->
		step;
#ifndef NO_PIN
		pins == 0;
#endif
		assert(!is_freed); is_freed = true
	:: else
	fi
}

inline free_slot(n) { slot[n] = FREE; next[n] = 0 }

inline enter(used)
{
	touch;
#ifdef NO_IN_USE_CHECK
	has_entered = !(flags & ENTERED); flags = flags & ~used | ENTERED;
#else
	when(flags & IN_USE, has_entered = !(flags & ENTERED); flags = flags & ~used | ENTERED);
#endif
	when(has_entered, assert(!is_inside); is_inside = true)
}

/* Leaves `oldest` at a slot that was full, or at 0. */
inline peek()
{
	do
	:: !oldest ->
		touch; when(!can_gather, break);
		index = top; top = 0;
		do
		:: index -> step; assert(slot[index] != FREE); older = next[index]; next[index] = oldest; oldest = index; index = older
		:: else -> break
		od
	:: else ->
		step; when(slot[oldest] == FULL, break);
		assert(slot[oldest] == EMPTY);
		index = oldest; oldest = next[index]; free_slot(index); index = 0
	od
}

inline take_and_run()
{
	step;
	if
	:: slot[oldest] == FULL ->
		assert(oldest > last_run); last_run = oldest;
		oldest = next[last_run]; free_slot(last_run);
		step; gone++
	:: else
	fi
}

inline leave(wanted)
{
	do
	:: peek();
		touch;
		entry = (oldest && !(flags & (wanted | URGENT)) -> wanted : 0);
#ifndef NO_LEAVE_CHECK
		if :: !oldest && can_gather :: else -> break fi
#else
		break
#endif
	od;
	flags = flags & ~ENTERED | entry; is_inside = false; has_entered = false;
	if :: entry -> send_entry() :: else -> free_if_unused() fi
}

active proctype owner()
{
	byte task, entry;

	atomic {
	for (task : 1 .. TASKS) {
		step; slot[task] = FULL;
		touch;
		if
		:: flags & (ENTERED | URGENT)
		:: !(flags & (ENTERED | URGENT)) -> entry = ~flags & QUEUED
		:: !(flags & (ENTERED | URGENT)) && task == TASKS -> entry = URGENT
		fi;
		next[task] = top; top = task; pushes++; flags = flags | entry;
		send_entry()
	}
	step; gone == pushes;
	touch; flags = flags | DESTROYED; free_if_unused()
	}
}

proctype worker(byte queue)
{
	byte index, older, entry;
	bool has_entered;

end:	do
	:: atomic {
		in_queues & queue; in_queues = in_queues & ~queue;
		enter(queue);
		if
		:: has_entered ->
			do
			:: peek(); when(!oldest, break); take_and_run(); if :: skip :: break fi
			od;
			leave(QUEUED)
		:: else
		fi
	}
	od
}

active proctype canceller()
{
	byte kept, index, older, entry;

end:	atomic {
	if
	:: slot[1] == FULL -> slot[1] = EMPTY
	:: slot[2] == FULL -> slot[2] = EMPTY
	:: slot[3] == FULL -> slot[3] = EMPTY
	fi;
	touch; flags = flags | PRUNING; kept = top;
	do
	:: kept && next[kept] ->
		index = next[kept]; older = next[index];
		step;
		if
		:: slot[index] == EMPTY -> free_slot(index); step; assert(slot[kept] != FREE); next[kept] = older
		:: else -> assert(slot[index] == FULL); kept = index
		fi
	:: else -> break
	od;
	kept = 0; index = 0; older = 0;
	touch;
#ifndef NO_PRUNE_ENTRY
	entry = (top && (flags & IN_USE) == PRUNING -> URGENT : 0);
#endif
	flags = flags & ~PRUNING | entry;
	send_entry();
	touch; gone++
	}
}

active proctype waiter()
{
	byte index, older, entry;
	bool has_entered;

end:	atomic {
	slot[AWAITED_TASK] == FULL; pins++;
	if :: enter(0) :: skip fi;
	if
	:: !has_entered ->
		touch;
		when((flags & (QUEUED | URGENT | ENTERED)) == QUEUED, flags = flags | URGENT; entry = URGENT);
		send_entry();
		pins--
	:: else ->
		pins--;
		peek();
		if :: oldest == AWAITED_TASK -> take_and_run(); leave(QUEUED) :: else -> leave(URGENT) fi
	fi
	}
}

init {
	byte task;

	atomic { run worker(QUEUED); run worker(URGENT) }
	atomic {
		timeout;
		assert(is_freed && gone == TASKS && !in_queues);
		for (task : 1 .. TASKS) { assert(slot[task] == FREE) }
	}
}
