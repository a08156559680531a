/*
 * A group's count, its waiters and its followers: src/task/group.c, and await_group() in wait.c.
 *
 * The creator submits two members, counting them in `own_joins`, and may add a follower after each. The first member
 * submits a third from its worker. The creator then waits for the group, or only for each task, and destroys it.
 * With THOROUGH another thread waits for the group too, and the destroy comes after that call.
 *
 * A wait ends, and a follower is released, only when all who joined before are back. No waiter and no follower is
 * left behind. The destroy is never refused, and nobody touches the group afterwards.
 *
 * Guards:
 *   NO_RECOUNT       decide who is last before taking the lock, and not again under it
 *   NO_COUNT_FIRST   read `own_joins` before the count
 *   NO_LEAVING       let a task be seen to be back before it has begun to leave
 *   NO_DESTROY_LOCK  free the group without waiting for its lock
 *   NO_WAIT_CHECK    set AWAITED and sleep, although the group has emptied
 */
#include "steps.pml"

#define MEMBERS 3
#define CHILD 2
#define ALL 7

/* The count's word, with `out` offset so that it stays positive. */
#define AWAITED 1
#define FOLLOWED 2
#define ONE_LEAVING 4
#define ONE_OUT 16
#define NONE_OUT (MEMBERS * ONE_OUT)
#define size_of(word, joins) ((word) / ONE_OUT - MEMBERS + (joins))
#define leaving_of(word) ((word) % ONE_OUT / ONE_LEAVING)

byte count = NONE_OUT, own_joins, event;
bool is_locked;

/* Sets of members. `followed` has those that had joined when a follower on the list was added. */
byte joined, back, followed;
bool is_freed, has_other_waiter;

#define touch step; assert(!is_freed)

inline lock() { step; !is_locked; assert(!is_freed); is_locked = true }
inline unlock() { touch; is_locked = false }
inline release_followers() { assert(!(followed & ~back)); followed = 0 }

inline read_size()
{
#ifdef NO_COUNT_FIRST
	touch; size = own_joins;
	touch; seen = count; size = size_of(seen, size)
#else
	touch; seen = count;
	touch; size = size_of(seen, own_joins)
#endif
}

inline group_wait()
{
	before = joined;
	do
	:: read_size(); seen = 0; when(size == 0, break);
		size = 0;
		step; event = event | 1; key = event;
		touch; count = count | AWAITED; seen = count;
#ifdef NO_WAIT_CHECK
		size = 1;
#else
		touch; size = size_of(seen, own_joins);
#endif
		seen = 0;
		when(size, size = 0; step; event != key);
		key = 0
	od;
	assert(!(before & ~back)); before = 0
}

inline submit_after()
{
	lock();
	followed = followed | joined;
	touch; count = count | FOLLOWED;
	when(size_of(count, own_joins) == 0, release_followers());
	unlock()
}

active proctype creator()
{
	byte i, seen, size, key, before;

	atomic {
	for (i : 0 .. 1) {
		step; own_joins++; joined = joined | 1 << i;
		if :: submit_after() :: skip fi
	}
	if :: group_wait() :: step; back == ALL fi;
	step; !has_other_waiter;

	/* group_settles(), which would spin while all who are left are leaving. */
	assert(size_of(count, own_joins) == leaving_of(count));
	size_of(count, own_joins) == 0;
#ifndef NO_DESTROY_LOCK
	when(count & FOLLOWED, lock(); assert(!followed); unlock());
#endif
	step; !has_other_waiter; is_freed = true
	}
}

active [MEMBERS] proctype member()
{
	byte me = _pid - 2, seen, size;
	bool has_lock;

	atomic {
	joined & 1 << me;
	when(me == 0, touch; count = count + ONE_OUT; joined = joined | 1 << CHILD);
#ifdef NO_LEAVING
	step; back = back | 1 << me;
	touch; count = count + ONE_LEAVING;
#else
	touch; count = count + ONE_LEAVING;
	minor_step; back = back | 1 << me;
#endif
	do
	:: read_size();
		if
		:: size == 1 && (seen & FOLLOWED) && !has_lock ->
			lock(); has_lock = true;
#ifndef NO_RECOUNT
			touch; size = size_of(seen, own_joins)
#endif
		:: else
		fi;
		touch; when(count == seen, break);
		seen = 0; size = 0
	od;
	count = (count - ONE_OUT - ONE_LEAVING) & ~(size == 1 -> AWAITED : 0);
	when(has_lock, when(size == 1, release_followers()); unlock());
	when(size == 1 && (seen & AWAITED), step; when(event & 1, event++));
	seen = 0; size = 0; has_lock = false
	}
}

#ifdef THOROUGH
active proctype other_waiter()
{
	byte seen, size, key, before;

end:	atomic { joined && !is_freed; has_other_waiter = true; group_wait(); has_other_waiter = false }
}
#endif

active proctype audit()
{
	atomic { timeout; assert(is_freed && back == ALL && !followed) }
}
