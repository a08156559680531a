/*
 * The helping enqueue of src/sync/ring.c, against ck's multi-consumer dequeue.
 *
 * Every entry comes out exactly once, through several laps of a small ring, and a producer that
 * freezes between its two CASes holds nobody up.
 *
 * Guards:
 *   NO_HELPING  wait for the owner of a filled slot to advance the tail
 *   NO_RECHECK  trust a tail that was read before the slot
 */
#define SIZE 2
#define PRODUCERS 2
#define EACH 3
#define ENTRIES (PRODUCERS * EACH)

byte head, tail;
byte stamp[SIZE], value[SIZE];
byte listed;   /* admission keeps this within the ring */
byte finished; /* producers that have returned or frozen */
bool frozen;
bool put[ENTRIES], got[ENTRIES];

inline advance(from) { atomic { if :: tail == from -> tail++ :: else fi } }

active [PRODUCERS] proctype producer()
{
	byte n, at, seen;

	do
	:: n == EACH -> break
	:: atomic { n < EACH && listed < SIZE -> listed++ }
		do
		:: at = tail;
			seen = stamp[at % SIZE];
			if
			:: seen == at + 1 ->
#ifdef NO_HELPING
				tail != at
#else
				advance(at)
#endif
			:: else ->
#ifndef NO_RECHECK
				if :: tail != at -> goto again :: else fi;
#endif
				atomic {
					if
					:: stamp[at % SIZE] == seen ->
						stamp[at % SIZE] = at + 1;
						value[at % SIZE] = _pid * EACH + n;
						put[_pid * EACH + n] = true;
						break
					:: else
					fi
				}
			fi;
again:			skip
		od;
		if
		:: atomic { !frozen && _pid == 0 -> frozen = true }; break
		:: advance(at); n++
		fi
	od;
	finished++
}

active [2] proctype consumer()
{
	byte at, entry;

end:	do
	:: atomic { head != tail -> at = head }
		entry = value[at % SIZE];
		atomic {
			if
			:: head == at -> head++; assert(put[entry] && !got[entry]); got[entry] = true; listed--
			:: else
			fi;
			at = 0; entry = 0
		}
	od
}

active proctype audit()
{
	byte i, missing;

	atomic {
		timeout;
		assert(finished == PRODUCERS);
		for (i : 0 .. ENTRIES - 1) { missing = missing + (put[i] && !got[i]) }
		/* A frozen producer may withhold its own entry, if nobody came after it. */
		assert(missing == 0 || (frozen && missing == 1 && stamp[tail % SIZE] == tail + 1))
	}
}
