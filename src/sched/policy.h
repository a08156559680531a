/* How many threads a pool should have: a pure function of a census. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct census {
	int threads; /* in the headcount, whatever they are doing */
	int ready, starting;
	int expired; /* parked for longer than the idle timeout */
	int min_threads, max_threads, reserve, leased, vacancies, spawn_threshold;
	bool reserve_ran_short; /* a worker saw that, if only for the length of a job */
	uint64_t unfinished_jobs;
	bool jobs_unserved;    /* jobs wait that no present worker will see to */
	bool jobs_stand_still; /* and none has finished for some time */
	int may_retire;        /* what the eviction pace allows now */
};

struct plan {
	int spawn, retire;
	bool look_again; /* more may be needed soon, and nobody will say so */
};

struct plan policy_plan(const struct census *census);
