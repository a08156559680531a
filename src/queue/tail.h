/*
 * A submitter's tail word: { position, credit, listed }.
 *
 * `position` counts the jobs that the submitter has published, BATCH_JOBS to a batch. `credit` is how many
 * more it may publish without asking admission. `listed` says that a worker will come back to the open
 * batch. Sharing one word, a single CAS checks that a job is admitted, publishes it and learns whether it
 * will be found; and others can revoke the credit or clear `listed` against that CAS.
 */
#pragma once

#include "os/atomic.h"

/* One 4 KiB page of jobs: few enough to be fair between submitters, enough to make the ring cheap. */
#define BATCH_JOBS 256u

#define TAIL_LISTED UINT64_C(1)
#define TAIL_ONE_CREDIT UINT64_C(2)
#define TAIL_MAX_CREDIT 1023u
#define TAIL_ONE_JOB (TAIL_ONE_CREDIT * (TAIL_MAX_CREDIT + 1))
#define TAIL_ONE_BATCH (TAIL_ONE_JOB * BATCH_JOBS)
#define TAIL_ORIGIN (-(TAIL_ONE_BATCH * STEPS_BEFORE_WRAP))

static inline bool tail_is_listed(uint64_t tail)
{
	return tail & TAIL_LISTED;
}

static inline uint32_t tail_credit(uint64_t tail)
{
	return (uint32_t)(tail % TAIL_ONE_JOB / TAIL_ONE_CREDIT);
}

/* The slot of the next job. At 0, that job starts a new batch and `listed` means nothing. */
static inline uint32_t tail_offset(uint64_t tail)
{
	return (uint32_t)(tail % TAIL_ONE_BATCH / TAIL_ONE_JOB);
}

/* Which of the submitter's batches the next job goes into. */
static inline uint32_t tail_batch_number(uint64_t tail)
{
	return (uint32_t)(tail / TAIL_ONE_BATCH);
}

static inline uint64_t tail_with_credit(uint64_t tail, uint32_t credit)
{
	return tail - tail_credit(tail) * TAIL_ONE_CREDIT + credit * TAIL_ONE_CREDIT;
}

static inline uint64_t tail_after_spending(uint64_t tail, uint32_t credit)
{
	return tail - credit * TAIL_ONE_CREDIT;
}

static inline uint64_t tail_after_appending(uint64_t tail, uint32_t jobs)
{
	return (tail + jobs * TAIL_ONE_JOB) | TAIL_LISTED;
}

static inline uint64_t tail_unlisted(uint64_t tail)
{
	return tail & ~TAIL_LISTED;
}
