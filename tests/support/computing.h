/* Jobs that compute. */
#ifndef TESTS_COMPUTING_H
#define TESTS_COMPUTING_H

#include <quay/quay.h>
#include <stdatomic.h>

/* Uses so much of this thread's CPU time. */
void compute_for(uint64_t time);

/*
 * Runs a burst of short computations, and gives the most that were under way at once.
 *
 * The scheduler guesses which workers compute, and on a busy machine may guess wrong at any time. So a test
 * awaits a burst that keeps to its limit, which a pool without one never shows.
 */
int most_at_once(struct quay_pool *pool);
/* The same, with each job calling `prelude` first. */
int most_at_once_after(struct quay_pool *pool, void (*prelude)(void));

/* Short computations that submit themselves again, so that no worker runs out of jobs. */
struct treadmill {
	atomic_int steps, ending;
};

void treadmill_start(struct treadmill *treadmill, struct quay_pool *pool, int jobs);
/* Waits until so many more have run. */
void treadmill_await(struct treadmill *treadmill, int steps);
void treadmill_end(struct treadmill *treadmill, struct quay_pool *pool);

#endif
