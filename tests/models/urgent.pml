/*
 * The urgent queue and its one ticket: src/queue/urgent.h and src/sched/urgent.c.
 *
 * Two threads push two items each, and two workers take them. A worker pushes the first item again once it has
 * taken it, as happens to a strand.
 *
 * There is never more than one ticket, and its holder always finds an item. Items come out once for each push, in
 * the order of the pushes. When nothing can move, the queue is empty and idle.
 *
 * Guards:
 *   NO_NONE       leave the queue idle while taking from it
 *   NO_IDLE_CAS   go idle although an item has arrived
 *   NO_PUSH_CAS   push on top of an item that is no longer the newest
 */
#include "steps.pml"

#define ITEMS 4
#define NONE (ITEMS + 1)

byte arrivals, oldest, next[ITEMS + 1];
bool has_ticket;

/* For the checks alone. */
chan pushed = [ITEMS] of { byte };
bool is_ticket_held, has_come_again;

inline issue_ticket() { step; assert(!has_ticket && !is_ticket_held); has_ticket = true }

inline push(new)
{
	do
	:: step; seen = arrivals; next[new] = (seen == NONE -> 0 : seen);
		step;
#ifdef NO_PUSH_CAS
		break
#else
		when(arrivals == seen, break)
#endif
	od;
	arrivals = new; pushed ! new;
	when(!seen, issue_ticket());
	seen = 0
}

active [2] proctype pusher()
{
	byte item = 2 * _pid - 1, seen;

	atomic { push(item); item++; push(item) }
}

active [2] proctype worker()
{
	byte item, seen;
	bool has_more;

end:	do
	:: atomic {
		has_ticket; has_ticket = false; is_ticket_held = true;
		if
		:: !oldest ->
			step; item = arrivals; assert(item && item != NONE);
#ifdef NO_NONE
			arrivals = 0;
#else
			arrivals = NONE;
#endif
			do
			:: item -> seen = next[item]; next[item] = oldest; oldest = item; item = seen
			:: else -> break
			od
		:: else
		fi;
		item = oldest; oldest = next[item]; next[item] = 0;
		pushed ? seen; assert(seen == item); seen = 0;
		step;
#ifdef NO_IDLE_CAS
		has_more = (oldest != 0);
#else
		has_more = (oldest || arrivals != NONE);
#endif
		is_ticket_held = false;
		if :: has_more -> has_more = false; issue_ticket() :: else -> arrivals = 0 fi;
		when(item == 1 && !has_come_again, has_come_again = true; push(item));
		item = 0
	}
	od
}

active proctype audit()
{
	atomic { timeout; assert(len(pushed) == 0 && !arrivals && !oldest && has_come_again) }
}
