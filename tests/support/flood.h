/* Threads that submit as fast as they can, each keeping a ledger. */
#ifndef TESTS_FLOOD_H
#define TESTS_FLOOD_H

#include "gate.h"
#include "ledger.h"
#include "threads.h"

#define MOST_SUBMITTERS 32

struct submitter {
	struct quay_pool *pool;
	struct ledger *ledger;
	uint64_t seed;
	_Atomic uint64_t accepted;
	struct flood *flood;
	struct errand errand;
};

/* Offers the pool some work. It returns how many jobs were accepted, or the error. */
typedef int (*offer_fn)(struct submitter *submitter);

int offer_one(struct submitter *submitter);
int offer_waiting(struct submitter *submitter);
int offer_batch(struct submitter *submitter);
int offer_try(struct submitter *submitter);
/* One of those, at random. */
int offer_any(struct submitter *submitter);

struct flood {
	offer_fn offer;
	int count;
	struct gate start;
	atomic_bool ending;
	struct submitter submitters[MOST_SUBMITTERS];
};

/* Returns once every submitter has attached. They go on through refusals, until flood_end(). */
void flood_start(struct flood *flood, struct quay_pool *pool, int submitters, offer_fn offer);
uint64_t flood_accepted(struct flood *flood);
/* Waits until the pool has accepted this many more jobs. */
void flood_await(struct flood *flood, uint64_t jobs);
/* Ends the submitters. */
void flood_halt(struct flood *flood);
/* Halts the flood, drains the pool, and asserts that every job is accounted for. */
struct tally flood_end(struct flood *flood);

#endif
