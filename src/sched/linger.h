/*
 * Letting a fast submitter get ahead.
 *
 * A worker that follows a submitter closely keeps pulling away the lines that it is writing, and both crawl.
 * So a brisk worker that has reached the newest batch keeps its hands off for as long as full ones keep
 * coming, up to a few. That delays jobs, so it is kept up only while they arrive at tens of millions a
 * second.
 */
#pragma once

#include "queue/run_queue.h"

/* All zero is ready for use. */
struct linger {
	uint64_t
	        jobs_to_pay; /* what the worker's count must reach to justify the last pause; 0 once judged */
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

/* Pauses, unless that has not been paying, and returns for how long. `jobs` counts those the worker has run.
 */
uint64_t linger_on(struct linger *linger, const struct run_queue *queue, uint64_t jobs);
