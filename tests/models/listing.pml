/*
 * Listing and unlisting a batch with a thief: src/queue/batch.c, lane.c and run_queue.c.
 *
 * One submitter appends to batches that are recycled. Two workers dequeue, show, steal, claim and
 * unlist, and one job may block for ever. Every job runs exactly once, and an entry on the ring
 * always has its first job still to give, which is what bounds the ring.
 *
 * A worker runs the last job that it knows of without another look, so it may block with its listing
 * open and on show. The listing is closed by a later search, or by a wake check, which looks as a
 * thief does and claims nothing. scheduler.pml shows that one of those comes.
 *
 * Guards:
 *   NO_UNLIST_CAS      clear `listed` even if the submitter has appended since we looked
 *   NO_LISTING_NUMBER  let a late thief's reference reach into a newer listing
 *   NO_GENERATION      let a reference outlive the recycling of its batch
 *   NO_SHOW            keep a batch with jobs left out of sight
 */
#include "steps.pml"

#define SLOTS 2
#define BATCHES 2
#define JOBS 4
#define NONE 255

byte position; bool listed;                        /* the lane's tail word */
byte head[BATCHES], ends_at[BATCHES], first[BATCHES];  /* batch headers */
bool mark[BATCHES * SLOTS], in_use[BATCHES];
byte slot[BATCHES * SLOTS];
byte shown_batch[2] = NONE, shown_start[2];        /* the workers' holds */
chan ring = [JOBS] of { byte, byte };
bool ran[JOBS], one_blocked;

active proctype submitter()
{
	byte b, offset;
	bool must_list;

	atomic {
	do
	:: position == JOBS -> break
	:: else ->
		offset = position % SLOTS;
		if
		:: offset == 0 ->
			step; if :: !in_use[0] -> b = 0 :: in_use[0] && !in_use[1] -> b = 1 fi; in_use[b] = true;
			mark[b * SLOTS] = false; mark[b * SLOTS + 1] = false;
			step; first[b] = position;
			step; ends_at[b] = head[b] + SLOTS
		:: else
		fi;
		step; slot[b * SLOTS + offset] = position;
		do
		:: must_list = (offset == 0 || !listed);
			when(must_list, step; mark[b * SLOTS + offset] = true);
			step; when(must_list || listed, position++; listed = true; break)
		od;
		when(must_list, step; ring ! b(offset));
		must_list = false
	od
	}
}

/* cursor_look(): afterwards either head < limit, or the listing has ended and b is NONE. */
inline look()
{
	do
	:: step; limit = first[b];
		step; seen = position;
		limit = (seen - limit >= SLOTS -> stop : stop - SLOTS + seen - limit);
#ifndef NO_LISTING_NUMBER
		when(start == stop - SLOTS, step; when(mark[b * SLOTS + 1], limit = start + 1; seen = NONE));
#endif
		step; when(head[b] < limit, break);
		when(limit == stop || seen == NONE || head[b] >= stop, b = NONE; break);
		step;
		if
#ifndef NO_UNLIST_CAS
		:: position != seen -> limit = 0; seen = 0
#endif
		:: else -> listed = false; b = NONE; break
		fi
	od;
	seen = 0;
	when(b == NONE, limit = 0; stop = 0)
}

/* Looks at the listing in another's hold, and forgets it for everybody if it has ended. */
inline open_shown(holder)
{
	b = shown_batch[holder]; start = shown_start[holder]; at = b;
#ifdef NO_GENERATION
	stop = ends_at[b];
	start = stop - SLOTS + start % SLOTS;
#else
	stop = start - start % SLOTS + SLOTS;
#endif
	look();
	if
	:: b == NONE ->
		step;
		if
		:: shown_batch[holder] == at && shown_start[holder] % SLOTS == start % SLOTS &&
		   shown_start[holder] <= start -> shown_batch[holder] = NONE; shown_start[holder] = 0
		:: else
		fi
	:: else
	fi;
	at = 0
}

#define me (_pid - 2)
#define other (1 - me)

active [2] proctype worker()
{
	byte b = NONE, start, stop, limit, seen, at, job;

	atomic {
	do
	:: b == NONE ->
		shown_batch[me] = NONE; shown_start[me] = 0; start = 0;
		step;
end:		if
		:: ring ? b, start ->
			assert(head[b] == ends_at[b] - SLOTS + start);
			stop = ends_at[b];
			start = stop - SLOTS + start;
#ifndef NO_SHOW
			step; shown_batch[me] = b; shown_start[me] = start;
#endif
			look()
		:: shown_batch[other] != NONE -> open_shown(other)
		fi
	:: else ->
		step; at = head[b];
		if
		:: at >= limit -> at = 0; look()
		:: else ->
			step; job = slot[b * SLOTS + at % SLOTS];
			step;
			if
			:: head[b] == at ->
				head[b]++;
				assert(!ran[job]); ran[job] = true; job = 0;
				when(at + 1 == stop, step; in_use[b] = false);
				at = 0;
				if
				:: !one_blocked -> one_blocked = true; break
				:: true
				fi
			:: else -> at = 0; job = 0
			fi
		fi
	od;
	b = NONE; start = 0; stop = 0; limit = 0
	}
}

/* run_queue_has_jobs(), by any thread and at any moment. */
active proctype wake_check()
{
	byte b, start, stop, limit, seen, at;

	atomic {
		when(shown_batch[0] != NONE, open_shown(0));
		b = 0; start = 0; stop = 0; limit = 0
	}
}

active proctype audit()
{
	byte i;

	atomic { timeout; for (i : 0 .. JOBS - 1) { assert(ran[i]) } }
}
