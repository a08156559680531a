/*
 * The wake protocol: src/sched/sched.c, idle.c, search.c, standby.c, permits.c and the manager's growth.
 * wake.pml, standby.pml, try.pml and growth.pml each set it a scene, and list the guards that it needs there.
 *
 * Any job may block for ever, as long as that leaves the pool one thread. That covers jobs that meet at a
 * barrier. When nothing can move, every job must have started, and every other worker be parked and off duty
 * with no permit, or in an endless spin. The pool must get there in a few rounds after the last job starts.
 *
 * What the standby makes of time and load is a free choice. It may wait for ever while it sees jobs, so this
 * shows that a job always has a watcher, and takes on trust that the watcher starts in the end.
 *
 * A thread sleeps on its word, with no futex. A hint is read in one step with the mailbox that it names, except
 * where the standby is called or woken. Pauses, leases, retirement, deputies and jobs that submit are left out.
 *
 * A scene defines:
 *   WORKERS   how many threads there may be, of which AT_START exist
 *   AWAKE     1 if the first may be back from a job, and not parked
 *   BLOCKED   1 for one more, which has blocked with a permit
 *   PERMITS   the parallelism
 *   LANES     submitters, with JOBS jobs each
 *   TRIES     1 for a thread that hands a job to any ready worker
 *   SPINS     1 if workers may spin, for a while or without end
 *   YIELDS    1 if jobs may say that they will block
 */
#include "steps.pml"

#define NOBODY WORKERS
#define GROWS (AT_START < WORKERS)
#define MAX_IDLE_ROUNDS (4 * WORKERS)

mtype = { BUSY, SPINNING, PARKED, WATCHING, CALLED, NUDGED, WOKEN, WOKEN_WITH_JOB, JOB };

#define is_woken(w) (mailbox[w] == WOKEN || mailbox[w] == WOKEN_WITH_JOB)
mtype mailbox[WORKERS + 1] = BUSY;
byte parked, holders; /* bitmaps */
byte spinner = NOBODY, last_woken = NOBODY, standby = NOBODY;

mtype = { NONE, HELD, LOST };
mtype permit[WORKERS + 1] = NONE;

/* A lane's listing is in hand between the tail and the ring, and between the ring and a hold. */
mtype = { CLOSED, IN_HAND, ON_RING, SHOWN };
mtype listing[LANES] = CLOSED;
byte head[LANES], tail[LANES];

byte threads = AT_START, unfinished;
bool bell, is_endless;
byte submitting = LANES + TRIES, unstarted, blocked, idle_rounds; /* for the checks */

#define mask(w) (1 << (w))
#define count(set) (((set) & 1) + ((set) >> 1 & 1) + ((set) >> 2 & 1) + ((set) >> 3 & 1))
#define on_duty(w) (mailbox[w] == WATCHING || mailbox[w] == CALLED)
#define is_parked(w) (mailbox[w] == PARKED || on_duty(w))
#define is_ready(w) (mailbox[w] == SPINNING || is_parked(w))
#define has_spinner (mailbox[spinner] == SPINNING)
#define ring_has_jobs (listing[0] == ON_RING || listing[LANES - 1] == ON_RING)
#define is_unlimited (PERMITS >= WORKERS + BLOCKED)
#define call_for_worker (holders == 0 || is_unlimited)
#define others count(holders & ~mask(me))
#define is_available \
	(others == 0 || is_unlimited || (((holders & mask(me)) || permit[me] == HELD) && others < PERMITS))

/* ---- Store buffers. With its fence, a store is in memory at once. ---- */

bool buffered_listing[LANES];
mtype buffered_state[WORKERS];

#if defined(NO_SUBMIT_FENCE) || defined(NO_PARK_FENCE) || defined(NO_ANSWER_FENCE)
inline drain_listing(l) { atomic { buffered_listing[l] -> listing[l] = ON_RING; buffered_listing[l] = false } }

inline drain_state(w)
{
	atomic {
		buffered_state[w] ->
		when(mailbox[w] == BUSY || is_ready(w), mailbox[w] = buffered_state[w]);
		buffered_state[w] = 0
	}
}

active proctype memory()
{
end:	do
	:: drain_listing(0)
	:: drain_listing(LANES - 1)
	:: drain_state(0)
	:: drain_state(WORKERS - 1)
	od
}
#endif

/* ---- The wake check. Each of these leaves its result in `ok`. ---- */

inline close_if_empty(l) { when(listing[l] == SHOWN && head[l] == tail[l], listing[l] = CLOSED) }

inline open_shown(l)
{
	step;
#ifndef NO_CLOSING
	close_if_empty(l);
#endif
	ok = (listing[l] == SHOWN && head[l] < tail[l])
}

inline has_jobs()
{
	step; ok = ring_has_jobs;
	when(!ok, open_shown(0));
#if LANES > 1
	when(!ok, open_shown(1))
#endif
}

/* The standby comes last. */
inline reach_parked(mail)
{
	minor_step; named = standby;
	do
	:: !ok && peer < WORKERS ->
		when(peer != named, step; ok = ((parked & mask(peer)) && is_parked(peer)));
		if :: ok -> named = peer :: else -> peer++ fi
	:: else -> peer = 0; break
	od;
	when(!ok && named != NOBODY, step; ok = is_parked(named));
	when(ok, mailbox[named] = mail);
	when(ok && mail != JOB, last_woken = NOBODY; step; last_woken = (is_woken(named) -> named : NOBODY));
	named = 0
}

inline call(w) { step; ok = is_parked(w); when(ok, mailbox[w] = CALLED) }

inline make_standby(w) { step; when(is_parked(w), minor_step; standby = w; call(w)) }

inline call_standby()
{
	minor_step; named = standby;
	when(named != NOBODY, call(named));
	named = 0;
	do
#ifndef NO_NEW_STANDBY
	:: !ok && peer < WORKERS -> make_standby(peer); peer++
#endif
	:: else -> peer = 0; break
	od
}

inline wake_check(rings)
{
	step; when(has_spinner, mailbox[spinner] = NUDGED); ok = (mailbox[spinner] == NUDGED);
	when(!ok, when(SPINS, minor_step); ok = is_woken(last_woken));
	if
	:: !ok -> minor_step; if :: call_for_worker -> reach_parked(WOKEN) :: else -> call_standby() fi
	:: else
	fi;
#if GROWS && !defined(NO_BELL)
	when(!ok && rings, minor_step; bell = (bell || threads < WORKERS))
#endif
}

#ifdef NO_CALLED_TEST
#define standby_will_look is_parked(standby)
#else
#define standby_will_look (mailbox[standby] == CALLED)
#endif

inline pass_on(is_hasty)
{
	step; ok = has_spinner;
	when(!ok, when(SPINS, minor_step); ok = (parked != 0));
#if GROWS && !defined(NO_GROWTH_TEST)
	when(!ok, minor_step; ok = (threads < WORKERS));
#endif
	if
	:: ok && !is_hasty -> minor_step; when(standby_will_look, minor_step; ok = (has_spinner || call_for_worker))
	:: else
	fi;
	when(ok, has_jobs());
	when(ok, wake_check(true));
	ok = false
}

/* ---- Submitters ---- */

inline hand_to_spinner() { step; ok = has_spinner; when(ok, mailbox[spinner] = JOB) }

inline count_job(change) { unstarted = unstarted + change; unfinished = unfinished + GROWS * change }

proctype submitter(byte me)
{
	byte sent, peer, named;
	bool ok;

	atomic {
	do
	:: count_job(1);
		sent++;
		/* A job that joins an open listing runs no wake check. */
		ok = (listing[me] != CLOSED);
		when(ok, tail[me]++);
#if SPINS
		when(!ok && !ring_has_jobs, hand_to_spinner());
#endif
		/* A batch is never handed over, and a job only if the submitter reads all this in time. */
		if
		:: !GROWS && !ok && !ring_has_jobs && call_for_worker && !is_woken(last_woken) -> reach_parked(WOKEN_WITH_JOB)
		:: true
		fi;
		if
		:: !ok ->
			step; tail[me]++;
#ifdef NO_SUBMIT_FENCE
			listing[me] = IN_HAND; buffered_listing[me] = true;
#else
			listing[me] = ON_RING;
#endif
			wake_check(true)
		:: else
		fi;
		ok = false;
		/* It may stop early, as a later job's wake check could hide a lost one. */
		if :: sent < JOBS -> step :: break fi
	od;
	sent = 0;
	submitting--
	}
}

#if TRIES
proctype trier()
{
	byte peer, named;
	bool ok;

	atomic {
	count_job(1);
#if SPINS
	hand_to_spinner();
#endif
	when(!ok, reach_parked(JOB));
	when(!ok, count_job(-1));
	ok = false;
	submitting--
	}
}
#endif

/* ---- Workers ---- */

inline take_permit() { holders = holders | mask(me); permit[me] = HELD }
inline drop_permit(why) { holders = holders & ~mask(me); permit[me] = why }
inline retake(w) { holders & mask(w) -> permit[w] = LOST; minor_step; holders = holders & ~mask(w) }

inline note_round()
{
	when(submitting == 0 && unstarted == 0, idle_rounds++);
	assert(idle_rounds <= MAX_IDLE_ROUNDS)
}

inline become_ready(state)
{
	step;
#ifdef NO_PARK_FENCE
	buffered_state[me] = state
#else
	when(mailbox[me] == BUSY || mailbox[me] == SPINNING, mailbox[me] = state)
#endif
}

/* The look after a worker has said that it is ready. */
inline is_wanted(stops_for_any_job)
{
#if GROWS
	bell = (bell || is_new); is_new = false;
#endif
#ifndef NO_LAST_LOOK
	has_jobs();
#endif
	if
	:: ok && !stops_for_any_job ->
		minor_step; ok = is_available;
#ifndef NO_SELF_AS_STANDBY
		when(!ok, make_standby(me); ok = false)
#endif
	:: else
	fi;
	!buffered_state[me];
	when(ok, ok = false; owes_check = true; goto open_mail)
}

inline claim(l) { head[l]++; lane = l; limit = tail[l]; ok = true }

/* A look at a listing and the claim are one step; listing.pml has those between. */
inline steal(l) { step; close_if_empty(l); when(listing[l] == SHOWN, claim(l)) }

proctype worker(byte me)
{
	byte peer, named, lane, limit;
	bool ok, is_new = (me >= AT_START), owes_check, was_called, starts;

	atomic {
	when(mailbox[me] != BUSY, goto end_sleep);
rest:
	lane = 0; limit = 0;
#if SPINS
	if
	:: permit[me] == HELD || (is_endless && others < PERMITS) ->
		minor_step; if :: spinner == me || !has_spinner -> spinner = me :: else -> goto park fi;
		become_ready(SPINNING);
		when(permit[me] != HELD || !(holders & mask(me)), minor_step; take_permit());
#ifdef NO_SPINNER_GIVES_UP
		is_wanted(false);
#else
		is_wanted(true);
#endif
		step;
end_spin:	if
		:: mailbox[me] != SPINNING -> goto open_mail
		:: !is_endless || spinner != me
		fi
	:: true
	fi;
#endif
park:
	note_round();
	when(holders & mask(me), minor_step; holders = holders & ~mask(me));
	minor_step; parked = parked | mask(me);
	become_ready(PARKED);
	is_wanted(false);
	minor_step; drop_permit(NONE);
	when(on_duty(standby), step; standby = me);

sleep:
	step;
end_sleep:
	mailbox[me] != PARKED;
	when(!on_duty(me), owes_check = true; goto open_mail_now);

	/* The standby answers, looks, and then starts, naps or goes off duty. */
	was_called = (mailbox[me] == CALLED);
#ifdef NO_ANSWER_FENCE
	buffered_state[me] = WATCHING;
#else
	mailbox[me] = WATCHING;
#endif
	note_round();
	has_jobs();
	!buffered_state[me];
	if
	:: ok ->
		was_called = false;
		minor_step;
		if
		:: call_for_worker -> starts = true
		:: else ->
			if :: retake((me + 1) % WORKERS) :: retake((me + WORKERS - 1) % WORKERS) :: retake(NOBODY) :: true fi;
			if :: starts = true :: true fi
		fi;
		when(starts, ok = false; owes_check = true; goto open_mail)
	:: else
	fi;
	minor_step;
	if
	:: standby != me -> ok = true; was_called = false
#if defined(NO_WATCHING)
	:: standby == me && !was_called -> ok = false
	:: standby == me && was_called -> ok = false; was_called = false; goto sleep
#elif defined(NO_OFF_DUTY)
	:: standby == me -> ok = false; was_called = false; goto sleep
#else
	:: standby == me && !ok && !was_called
	:: ok || (standby == me && was_called) -> ok = false; was_called = false; goto sleep
#endif
	fi;
	step;
#ifdef NO_OFF_DUTY_CAS
	when(mailbox[me] == CALLED, mailbox[me] = WATCHING);
#endif
	if :: mailbox[me] == WATCHING -> mailbox[me] = PARKED :: else -> ok = false fi;
#ifndef NO_HANDOVER
	when(ok, pass_on(false));
#endif
	ok = false;
	goto sleep;

open_mail:
	step;
open_mail_now:
	ok = (mailbox[me] == JOB || mailbox[me] == WOKEN_WITH_JOB);
	owes_check = (owes_check || mailbox[me] == WOKEN_WITH_JOB);
	starts = (starts || ok || mailbox[me] == NUDGED);
#ifdef NO_CHECK_AFTER_MAIL
	owes_check = false;
#endif
	owes_check = (owes_check && ok);
	mailbox[me] = BUSY;
	when(last_woken == me, last_woken = NOBODY); /* the same to every reader, and fewer states */
	when(parked & mask(me), minor_step; parked = parked & ~mask(me));
	when(starts, minor_step; take_permit(); starts = false);
	when(ok, goto pass_and_run);

find_job:
	minor_step;
	if
	:: is_available -> when(permit[me] != HELD || !(holders & mask(me)), minor_step; take_permit())
	:: else -> minor_step; if :: permit[me] == LOST -> drop_permit(LOST) :: drop_permit(NONE); goto rest fi
	fi;
	/* Its own listing or a stale hold, then the ring, then any hold. */
	if :: steal(0) :: LANES > 1 -> steal(LANES - 1) :: !limit fi;
	if
	:: !ok ->
		lane = 0; limit = 0;
		step;
		if
		:: listing[0] == ON_RING -> claim(0)
		:: LANES > 1 && listing[LANES - 1] == ON_RING -> claim(LANES - 1)
		:: else
		fi;
		if :: ok -> listing[lane] = IN_HAND; step; listing[lane] = SHOWN :: else -> steal(0) fi
	:: else
	fi;
#if LANES > 1
	when(!ok, steal(1));
#endif
	when(!ok, goto rest);
#ifndef NO_SUCCESSOR
	owes_check = true;
#endif

pass_and_run:
	when(owes_check, owes_check = false; pass_on(false));
	ok = false;
run_job:
	unstarted--;
	if :: blocked < WORKERS - 1 -> blocked++; lane = 0; limit = 0; starts = false :: starts = true fi;
#if YIELDS
	if
	:: holders & mask(me) -> step; drop_permit(LOST); pass_on(true); when(starts, minor_step; holders = holders | mask(me))
	:: true
	fi;
#endif
	when(!starts, goto blocks);
	starts = false;
#if GROWS
	step; unfinished--;
#endif
	when(!limit, goto rest);
	/* worker_run_jobs() goes on to the jobs that it knows of, with no look and no wake check. */
	when(head[lane] < limit, step; when(permit[me] == HELD && head[lane] < limit, head[lane]++; goto run_job));
	goto find_job;
blocks:
	skip
	}
}

/* ---- The manager ---- */

#if GROWS
proctype manager()
{
	byte peer, named, spawn;
	bool ok, looks_again;

end:	atomic {
end_wait:
	do
	:: bell || looks_again ->
		bell = false; looks_again = false;
		has_jobs();
		when(ok, wake_check(false); looks_again = !ok);
		ok = false;
		when(looks_again, minor_step);
		if
		:: looks_again && unfinished > threads && threads < WORKERS ->
			if :: spawn = 1 :: unfinished > threads + 1 && threads + 1 < WORKERS -> spawn = 2 fi
		:: else
		fi;
#ifdef NO_LOOK_AGAIN
		looks_again = false;
#endif
		looks_again = (looks_again && threads + spawn < WORKERS);
		do
		:: spawn -> minor_step; run worker(threads); threads++; spawn--
		:: else -> break
		od;
		step
	od
	}
}
#endif

#define is_quiet(w) \
	(mailbox[w] == BUSY || (is_endless && mailbox[w] == SPINNING) || (mailbox[w] == PARKED && !(holders & mask(w))))

init
{
	byte i;

	atomic {
		if :: SPINS -> is_endless = true :: true fi;
		holders = BLOCKED << NOBODY;
		for (i : 0 .. AT_START - 1) {
			if
			:: mailbox[i] = PARKED; parked = parked | mask(i)
			:: AWAKE && i == 0 -> holders = holders | mask(i); permit[i] = HELD /* back from a job */
			fi;
			run worker(i)
		}
		for (i : 0 .. LANES - 1) { run submitter(i) }
#if TRIES
		run trier();
#endif
#if GROWS
		run manager();
#endif
		i = 0
	}
	atomic { timeout; assert(unstarted == 0); for (i : 0 .. WORKERS - 1) { assert(is_quiet(i)) } }
}
