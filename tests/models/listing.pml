/*
 * Listing and unlisting a batch with a thief: src/queue/batch.c, lane.c and run_queue.c.
 *
 * One submitter appends to batches that are recycled. Two workers dequeue, show, steal, claim and
 * unlist, and one job may block for ever. Every job runs exactly once, and an entry on the ring
 * always has its first job still to give, which is what bounds the ring.
 *
 * Guards:
 *   NO_UNLIST_CAS      clear `listed` even if the submitter has appended since we looked
 *   NO_LISTING_NUMBER  let a late thief's reference reach into a newer listing
 *   NO_GENERATION      let a reference outlive the recycling of its batch
 *   NO_SHOW            keep a batch with jobs left out of sight
 */
#define SLOTS 2
#define BATCHES 2
#define JOBS 5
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

	do
	:: position == JOBS -> break
	:: else ->
		offset = position % SLOTS;
		if
		:: offset == 0 ->
			atomic { if :: !in_use[0] -> b = 0 :: in_use[0] && !in_use[1] -> b = 1 fi; in_use[b] = true }
			d_step { mark[b * SLOTS] = false; mark[b * SLOTS + 1] = false }
			first[b] = position;
			ends_at[b] = head[b] + SLOTS
		:: else
		fi;
		slot[b * SLOTS + offset] = position;
		do
		:: must_list = (offset == 0 || !listed);
			if :: must_list -> mark[b * SLOTS + offset] = true :: else fi;
			atomic { if :: must_list || listed -> position++; listed = true; break :: else fi }
		od;
		if :: must_list -> ring ! b, offset :: else fi
	od
}

/* batch_look(): afterwards either head < limit, or the listing has ended and b is NONE. */
inline look()
{
	do
	:: base = first[b];
		seen = position;
		limit = (seen - base >= SLOTS -> stop : stop - SLOTS + seen - base);
#ifndef NO_LISTING_NUMBER
		if :: start == stop - SLOTS && mark[b * SLOTS + 1] -> limit = start + 1; seen = NONE :: else fi;
#endif
		if
		:: head[b] < limit -> break
		:: else
		fi;
		if
		:: limit == stop || seen == NONE || head[b] >= stop -> b = NONE; break
		:: else
		fi;
		atomic {
			if
#ifndef NO_UNLIST_CAS
			:: position != seen
#endif
			:: else -> listed = false; b = NONE; break
			fi
		}
	od;
	base = 0; seen = 0
}

#define other (2 - _pid)
#define me (_pid - 1)

active [2] proctype worker()
{
	byte b = NONE, start, stop, limit, base, seen, at, job;

	do
	:: b == NONE ->
		atomic { shown_batch[me] = NONE; shown_start[me] = 0; start = 0; stop = 0; limit = 0 }
end:		if
		:: atomic { ring ? b, start; assert(head[b] == ends_at[b] - SLOTS + start) }
			stop = ends_at[b];
			start = stop - SLOTS + start;
#ifndef NO_SHOW
			atomic { shown_batch[me] = b; shown_start[me] = start }
#endif
		:: atomic { shown_batch[other] != NONE -> b = shown_batch[other]; start = shown_start[other] }
			stop = ends_at[b];
#ifdef NO_GENERATION
			start = stop - SLOTS + start % SLOTS;
#else
			stop = start - start % SLOTS + SLOTS;
#endif
		fi;
		at = b; job = start;
		look();
		/* A thief forgets a reference that has ended. */
		atomic {
			if
			:: b == NONE && shown_batch[other] == at && shown_start[other] % SLOTS == job % SLOTS &&
			   shown_start[other] <= job -> shown_batch[other] = NONE
			:: else
			fi;
			at = 0; job = 0
		}
	:: else ->
		at = head[b];
		if
		:: at >= limit -> look()
		:: else ->
			job = slot[b * SLOTS + at % SLOTS];
			atomic { if :: head[b] == at -> head[b]++ :: else -> job = NONE fi }
			if
			:: job != NONE ->
				if :: at + 1 == stop -> in_use[b] = false :: else fi;
				if :: at + 1 == limit -> look() :: else fi;
				atomic { assert(!ran[job]); ran[job] = true; job = 0; at = 0 }
				if
				:: atomic { !one_blocked -> one_blocked = true }; break
				:: skip
				fi
			:: else
			fi
		fi
	od
}

active proctype audit()
{
	byte i;

	atomic { timeout; for (i : 0 .. JOBS - 1) { assert(ran[i]) } }
}
