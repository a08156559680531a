/* The worker threads: starting, retiring and joining them, which the manager does, and reaching them all. */
#pragma once

#include "sync/bitmap.h"
#include "sync/table.h"

#include <quay/base.h>

struct sched;

/* A record outlives its thread, so any thread may read it at any time. */
struct crew {
	struct table workers;
	_Atomic int records;
	struct bitmap alive;    /* created, and not yet joined */
	struct bitmap starting; /* and not yet ready for the first time */
	struct bitmap ended;    /* and about to be joinable */
};

int crew_spawn(struct sched *sched);

/* The pool's CPUs have changed. The kernel itself moves workers that are not pinned. */
void crew_pin_again(struct sched *sched);

/* How many parked workers have idled out. Brings `*first_idle_since` forward to when each became idle. */
int crew_count_expired(const struct sched *sched, uint64_t now, uint64_t *first_idle_since);

/* Retires up to `count` of those, and returns how many. */
int crew_retire(struct sched *sched, uint64_t now, int count);

/* Joins the threads that have ended. It waits for them only if all are dismissed, and no others are left. */
void crew_join(struct sched *sched);

/* ---- Any thread ---- */

/* NULL if there never was such a worker. */
struct worker *crew_worker(const struct sched *sched, int id);

struct crew_counts {
	int present, ready;
	int unleased_busy; /* between two jobs too, as the last may have ended without being counted yet */
	int more_running;  /* jobs that those have begun, beyond one each */
};

static inline int crew_jobs_running(struct crew_counts counts)
{
	return MAX(counts.unleased_busy + counts.more_running, 0);
}

/* This reads every worker. */
struct crew_counts crew_count(const struct sched *sched);

/* A signal that lands just before a job's blocking call is lost, so whoever waits keeps sending them. */
#define REINTERRUPT_TIME QUAY_MS(10)

/* Interrupts the jobs of one lease or with one tag, of any lease (CREW_LEASED) or of every worker (CREW_ALL).
 */
void crew_interrupt(const struct sched *sched, const void *which);
extern const char CREW_LEASED[], CREW_ALL[];
