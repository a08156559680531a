/*
 * Park against wake, with store buffers: src/sched/idle.c, sched.c and search.c.
 *
 * Submitters list or hand off one job each. The jobs meet at a barrier, so each needs a worker of its
 * own and one lost wake-up is a deadlock. A store that says "I have listed" or "I am ready" sits in its
 * thread's buffer until a fence, or until it drains by itself.
 *
 * It leaves out seats and growth, where a wake-up is left to the manager; only the simulator checks those.
 *
 * Guards:
 *   NO_SUBMIT_FENCE  run the wake check before the listing is visible
 *   NO_PARK_FENCE    look again before being visible as ready
 *   NO_LOOK_AGAIN    sleep without that look
 *   NO_SUCCESSOR     take a job without passing the wake-up on
 */
#define N 2

mtype = { BUSY, SPINNING, PARKED, WOKEN, JOB };
mtype mailbox[N] = BUSY;
bool parked[N];           /* the bitmap */
byte spinner, last_woken; /* hints: each names a mailbox */
byte queued, started;
mtype buffered_state[N];
bool buffered_job[N];

#define ready(w) (mailbox[w] == SPINNING || mailbox[w] == PARKED)

inline drain_job(s) { d_step { queued = queued + buffered_job[s]; buffered_job[s] = false } }

inline drain_state(w)
{
	d_step {
		if
		:: buffered_state[w] != 0 ->
			mailbox[w] = buffered_state[w];
			parked[w] = parked[w] || buffered_state[w] == PARKED;
			buffered_state[w] = 0
		:: else
		fi
	}
}

active proctype memory()
{
end:	do
	:: buffered_job[0] -> drain_job(0)
	:: buffered_job[1] -> drain_job(1)
	:: buffered_state[0] != 0 -> drain_state(0)
	:: buffered_state[1] != 0 -> drain_state(1)
	od
}

inline post(w, message) { atomic { if :: ready(w) -> mailbox[w] = message; done = true :: else fi } }

inline wake_check()
{
	peer = spinner;
	done = (mailbox[peer] == WOKEN);
	if :: !done -> post(peer, WOKEN) :: else fi;
	if :: !done -> peer = last_woken; done = (mailbox[peer] == WOKEN) :: else fi;
	peer = 0;
	do
	:: done || peer == N -> break
	:: else ->
		if :: parked[peer] -> post(peer, WOKEN) :: else fi;
		if :: done -> last_woken = peer :: else -> peer++ fi
	od;
	done = false; peer = 0
}

active [N] proctype submitter()
{
	byte me = _pid - 1, peer;
	bool done;

	if :: queued == 0 -> peer = spinner; post(peer, JOB) :: skip fi;
	if
	:: !done ->
		buffered_job[me] = true;
#ifndef NO_SUBMIT_FENCE
		drain_job(me);
#endif
		wake_check()
	:: else
	fi
}

inline announce_and_look(state)
{
	buffered_state[me] = state;
#ifndef NO_PARK_FENCE
	drain_state(me);
#endif
#ifndef NO_LOOK_AGAIN
	saw_work = (queued > 0)
#endif
}

active [N] proctype worker()
{
	byte me = _pid - 1 - N, peer;
	bool done, saw_work;

	do
	:: atomic { if :: queued > 0 -> queued--; saw_work = true; break :: else fi }
		if
		:: spinner = me;
			announce_and_look(SPINNING);
			drain_state(me);
			if
			:: !saw_work ->
				parked[me] = true;
				atomic { if :: mailbox[me] == SPINNING -> mailbox[me] = PARKED :: else fi }
#ifndef NO_LOOK_AGAIN
				saw_work = (queued > 0)
#endif
			:: else
			fi
		:: announce_and_look(PARKED);
			drain_state(me)
		fi;
		saw_work || !ready(me);
		atomic { done = (mailbox[me] == JOB); mailbox[me] = BUSY }
		parked[me] = false;
		if :: done -> done = false; break :: else -> saw_work = false fi
	od;
#ifndef NO_SUCCESSOR
	if :: saw_work && queued > 0 -> wake_check() :: else fi;
#endif
	started++;
	started == N
}
