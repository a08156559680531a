/*
 * Letting a fast submitter get ahead.
 *
 * A worker that follows a submitter closely keeps pulling away the lines that it is writing, and both crawl.
 * So a brisk worker that has reached the newest batch keeps its hands off for as long as full ones keep
 * coming, up to a few. That delays jobs, so it is kept up only while they arrive at many millions a
 * second.
 */
#pragma once

#include "queue/run_queue.h"

#define LINGER_MAX_LISTINGS 8u

/* With a shorter queue, the submitter would only get ahead to the bound. */
#define LINGER_MIN_QUEUE (2 * LINGER_MAX_LISTINGS * BATCH_JOBS)

/* All zero is ready for use. */
struct linger {
	uint64_t
	        jobs_to_pay; /* what the worker's count must reach to justify the last pause; 0 once judged */
	uint32_t backoff, to_skip;
};

/* Pauses, unless that has not been paying, and returns for how long. `jobs` counts those the worker has run.
 */
uint64_t linger_on(struct linger *linger, const struct run_queue *queue, uint64_t jobs);
