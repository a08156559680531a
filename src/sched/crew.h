/* Starting, retiring, joining and interrupting worker threads. All but the last are the manager's. */
#pragma once

#include "sched/policy.h"
#include "sched/worker.h"

/* `cpus` are those that the manager was really given, which pinned workers go round. */
int crew_spawn(struct sched *sched, const struct cpus *cpus);

/* Fills in the census's thread counts. Returns when the next worker's idle timeout can end. */
uint64_t crew_count(const struct sched *sched, uint64_t now, struct census *census);

/* Retires up to `count` workers whose idle timeout has ended, and returns how many. */
int crew_retire(struct sched *sched, uint64_t now, int count);

struct crew_left {
	int threads; /* not yet joined */
	int ending;  /* of those, the ones that have said goodbye */
};

/* Joins the threads that have ended. It waits for those that are ending only if no others are left. */
struct crew_left crew_join(struct sched *sched);

bool crew_is_resting(const struct sched *sched);

/* A signal that lands just before a job's blocking call is lost, so whoever waits keeps sending them. */
#define REINTERRUPT_TIME QUAY_MS(10)

/* Interrupts the jobs of one lease, of any lease (CREW_LEASED) or of every worker (CREW_ALL). */
void crew_interrupt(struct roster_view workers, const void *which);
extern const char CREW_LEASED[], CREW_ALL[];
