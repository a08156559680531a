/*
 * Seats: the brake on waking and growth.
 *
 * The pool assumes that every job blocks, until it has evidence. A worker that keeps finishing jobs and
 * never sleeps takes one of as many seats as there are CPUs; while all are taken, more threads could only
 * get in each other's way. A seated worker is also brisk if its jobs are tiny, unless it makes enough of its
 * own to share. It then reaches new jobs sooner than a sleeper could be woken, and sharing its batch would
 * slow it down.
 *
 * Both are bets that the next job will not block either. The manager ticks while any is open, and calls it
 * off when the worker stands still (sched/watch.c). Each lost bet raises the evidence that the next needs.
 */
#pragma once

#include "queue/run_queue.h"

/* Jobs behind a blocked worker start within two of these. */
#define SEAT_TICK QUAY_US(500)

/* A brisk worker gets through about this many batches of empty jobs while a sleeper wakes up. */
#define LISTINGS_PER_WAKE_UP 16u

struct seats {
	struct trusted_holders holders;
	CACHE_ALIGNED _Atomic int count;
	_Atomic int cpus_in_turn; /* if workers are pinned, how many CPUs they go round */
	_Atomic uint32_t tick;
	atomic_bool watched, allow_sprints;
	struct event *bell;
	_Atomic uint64_t probation, probation_raised_at;
};

/* A worker's evidence. Only it reads or writes this. */
struct seat {
	int id;
	uint32_t countdown, stride; /* jobs until the next review, and between two */
	uint32_t tick;
	uint64_t since; /* when this window began; 0 if none has */
	uint64_t jobs, waited;
	uint64_t contested_jobs, contested_time;
	uint64_t job_time; /* in the last window */
	long sleeps;
	bool feeds_itself; /* with more jobs than it needs to keep busy */
};

void seats_init(struct seats *seats, struct event *bell);
void seats_set_up(struct seats *seats, int count, int cpus_in_turn, bool allow_sprints);

/* Whether a job has blocked a seated worker lately. */
bool seats_have_lost_lately(const struct seats *seats);

static inline bool seats_are_full(const struct seats *seats)
{
	return bitmap_count(&seats->holders.seated) >= atom_load(&seats->count, relaxed);
}

/* Whether brisk workers will get through this many listings in about the time of a wake-up. */
static inline bool seats_cover(const struct seats *seats, uint32_t listings)
{
	return listings <= LISTINGS_PER_WAKE_UP * (uint32_t)bitmap_count(&seats->holders.brisk);
}

static inline bool seats_are_watched(const struct seats *seats)
{
	return atom_load(&seats->watched, seq_cst);
}

static inline bool seats_have_brisk(const struct seats *seats)
{
	return bitmap_next(&seats->holders.brisk, NULL, 0) >= 0;
}

static inline bool seat_is_taken(const struct seats *seats, const struct seat *seat)
{
	return bitmap_has(&seats->holders.seated, seat->id);
}

static inline bool seat_is_brisk(const struct seats *seats, const struct seat *seat)
{
	return bitmap_has(&seats->holders.brisk, seat->id);
}

static inline bool seat_may_sprint(const struct seats *seats, const struct seat *seat)
{
	return seat_is_brisk(seats, seat) && atom_load(&seats->allow_sprints, relaxed);
}

/* Of several brisk workers, the one with the lowest id is the last to park. */
static inline bool seat_defers_to_brisk(const struct seats *seats, const struct seat *seat)
{
	int first = bitmap_next(&seats->holders.brisk, NULL, 0);

	return first >= 0 && first != seat->id;
}

/* ---- The worker. After it loses or leaves a seat, it must look for work or run the wake check. ---- */

void seat_init(struct seat *seat, const struct seats *seats, int id);

/* Counts a finished job. */
static inline void seat_count_job(struct seat *seat)
{
	seat->countdown--;
}

static inline bool seat_review_is_due(const struct seats *seats, const struct seat *seat)
{
	return seat->countdown == 0 || atom_load(&seats->tick, relaxed) != seat->tick;
}

void seat_review(struct seats *seats, struct seat *seat);

/* How long it may wait for a job before its streak is over, and it must leave its seat. */
uint64_t seat_patience(const struct seats *seats, const struct seat *seat);

static inline void seat_note_wait(struct seat *seat, uint64_t waited)
{
	seat->waited += waited;
}

/* A crowd on one batch makes tiny jobs look slow, which draws more of a crowd. So such jobs are timed. */
static inline void seat_note_contested_job(struct seat *seat, uint64_t time)
{
	seat->contested_jobs++;
	seat->contested_time += time;
}

/* Its own jobs have put this many in its hand; a few are not worth sharing. */
static inline void seat_note_own_jobs(struct seat *seat, uint32_t jobs)
{
	seat->feeds_itself |= jobs >= 8;
}

/* Whether a brisk worker's jobs are slow enough for this backlog to be worth a wake-up after all. */
bool seat_is_swamped(const struct seats *seats, const struct seat *seat, uint32_t listings);

/* Gives up the seat, if any, and the evidence. */
void seat_leave(struct seats *seats, struct seat *seat);

/* ---- The manager. It must run the wake check afterwards. ---- */

/* Whether to keep ticking. If not, the next worker to take a seat rings the bell. */
bool seats_need_watching(struct seats *seats);

/* Has every worker review its evidence. */
void seats_tick(struct seats *seats);

/* Each calls off one bet: that the worker is brisk, and that it deserves a seat. */
void seats_doubt(struct seats *seats, int id);
void seats_evict(struct seats *seats, int id);
void seats_raise_probation(struct seats *seats, uint64_t now);
