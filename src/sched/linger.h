/*
 * Letting a fast submitter get ahead.
 *
 * A worker that follows a submitter job for job keeps pulling away the lines that it is writing, and both
 * crawl. So a brisk worker that has caught up keeps its hands off for a moment. That delays jobs, so it goes
 * on only while each pause brings in a good part of a batch.
 */
#pragma once

#include "os/clock.h"
#include "os/compiler.h"
#include "queue/tail.h"

#include <sys/param.h>

#define LINGER_TIME QUAY_US(2)
#define LINGER_MIN_HAUL (BATCH_JOBS / 2)
#define LINGER_MAX_BACKOFF 1024u

/* All zero is ready for use. */
struct linger {
	uint64_t jobs_before; /* the worker's count when it last lingered; 0 once that is judged */
	uint64_t own_submits; /* how many jobs the worker had submitted when we last asked */
	uint32_t backoff, to_skip;
};

/* Whether the worker has submitted jobs since the last call, and so need not wait for anybody. */
static inline bool linger_is_self_fed(struct linger *linger, uint64_t own_submits)
{
	bool changed = own_submits != linger->own_submits;

	linger->own_submits = own_submits;
	return changed;
}

/* Pauses, unless that has not been paying. `jobs` counts those that the worker has run. Returns the time. */
static inline uint64_t linger_on(struct linger *linger, uint64_t jobs)
{
	if (linger->jobs_before) {
		bool paid = jobs - linger->jobs_before >= LINGER_MIN_HAUL;

		linger->backoff =
		        paid ? linger->backoff / 4 : MIN(2 * linger->backoff + 1, LINGER_MAX_BACKOFF);
		linger->to_skip = paid ? 0 : linger->backoff;
		linger->jobs_before = 0;
	}
	if (linger->to_skip) {
		linger->to_skip--;
		return 0;
	}
	linger->jobs_before = jobs;
	for (uint64_t until = clock_now() + LINGER_TIME; clock_now() < until;)
		cpu_relax();
	return LINGER_TIME;
}
