/*
 * A sprint against the manager that calls it off: src/queue/sprint.h, src/sched/jobs.c and watch.c.
 *
 * The worker claims with plain stores, which wait in its store buffer, and one of its jobs may block for
 * ever. The manager may doubt it at any moment. Every job runs exactly once, by the worker or by a thief.
 *
 * Guards:
 *   NO_PROCESS_FENCE  read the worker's count without draining its store buffer
 *   NO_JOB_RECHECK    unlock although the worker may have moved on to another job
 *   NO_IN_JOB_CHECK   unlock while the worker is between two jobs
 *   NO_BRISK_RECHECK  sprint without looking, after the lock, whether the manager still watches
 */
#define JOBS 4

byte head; bool locked;
bool brisk = true, sprinting;
byte tick, job_number, claimed;
bool ran[JOBS];

/* Entries are { job_number, claimed } as the worker has them. */
chan buffer = [2] of { byte, byte };

inline drain() { atomic { do :: buffer ? job_number, claimed :: empty(buffer) -> break od } }
inline unlock(count) { atomic { if :: locked -> locked = false; head = head + count :: else fi } }
inline run_job(job) { atomic { assert(!ran[job]); ran[job] = true } }

active proctype memory()
{
end:	do
	:: buffer ? job_number, claimed
	od
}

active proctype worker()
{
	byte number, count, seen_tick;

	seen_tick = tick;
	if
	:: brisk
	:: else -> goto done
	fi;
	sprinting = true;
	atomic { if :: head == 0 -> locked = true :: else -> sprinting = false; goto done fi }
	do
#ifdef NO_BRISK_RECHECK
	:: count < JOBS - 1 && tick == seen_tick ->
#else
	:: count < JOBS - 1 && tick == seen_tick && (count > 0 || brisk) ->
#endif
		atomic { count++; buffer ! number, count }
		atomic { number++; buffer ! number, count }
		run_job(count - 1);
		if
		:: goto done /* blocks for ever */
		:: atomic { number++; buffer ! number, count }
		fi
	:: else -> break
	od;
	drain();
	unlock(count);
	sprinting = false;
done:	skip
}

active proctype manager()
{
	byte number, count;
	bool was_on;

	brisk = false;
	do
	:: !sprinting -> break
	:: sprinting ->
#ifdef NO_IN_JOB_CHECK
		number = job_number;
#else
		atomic { job_number % 2 || !sprinting -> number = job_number }
#endif
		tick = 1;
#ifndef NO_PROCESS_FENCE
		drain();
#endif
		was_on = sprinting;
		count = claimed;
#ifndef NO_JOB_RECHECK
		if :: job_number != number -> goto again :: else fi;
#endif
		if :: was_on -> unlock(count) :: else fi;
		break;
again:		skip
	od
}

active proctype thief()
{
	byte job;

	do
	:: atomic { !locked && head < JOBS -> job = head; head++ }; run_job(job)
	:: head == JOBS -> break
	od
}

active proctype audit()
{
	byte i;

	atomic { timeout; for (i : 0 .. JOBS - 1) { assert(ran[i]) } }
}
