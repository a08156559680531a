/* How many workers there are, and what calls them away from the queue. One load between jobs reads it all. */
#pragma once

#include "os/atomic.h"

enum order {
	ORDER_NONE,
	ORDER_ABORT,   /* start each job interrupted */
	ORDER_DISMISS, /* retire, all */
};

struct headcount {
	_Alignas(uint64_t) uint16_t threads; /* from being created until they decide to leave */
	uint16_t max;
	union {
		struct {
			uint16_t vacancies; /* in leases */
			uint8_t pauses;     /* while there is one, nobody takes from the queue */
			uint8_t order;
		};
		uint32_t any_of_those;
	};
};

/* headcount_change(&count, threads++) */
#define headcount_change(count, change)                                    \
	do {                                                               \
		struct headcount seen = atom_load(count, relaxed), next;   \
		do {                                                       \
			next = seen;                                       \
			next.change;                                       \
		} while (!atom_cas(count, &seen, next, seq_cst, relaxed)); \
	} while (0)

/* How many threads there may be. */
static inline int headcount_limit(struct headcount count)
{
	return count.order == ORDER_DISMISS ? 0 : count.max;
}

static inline bool headcount_needs_attention(struct headcount count)
{
	return count.threads > count.max || count.any_of_those;
}

/* Whether a worker is wanted for something other than a job. */
static inline bool headcount_summons(struct headcount count)
{
	return count.threads > headcount_limit(count) || count.vacancies;
}

/* Takes the caller out of the count, if there are too many. */
static inline bool headcount_take_surplus(_Atomic struct headcount *count)
{
	struct headcount seen = atom_load(count, seq_cst);

	for (struct headcount next; seen.threads > headcount_limit(seen);) {
		next = seen;
		next.threads--;
		if (atom_cas(count, &seen, next, seq_cst, seq_cst))
			return true;
	}
	return false;
}

static inline bool headcount_take_vacancy(_Atomic struct headcount *count)
{
	struct headcount seen = atom_load(count, seq_cst);

	for (struct headcount next; seen.vacancies;) {
		next = seen;
		next.vacancies--;
		if (atom_cas(count, &seen, next, seq_cst, seq_cst))
			return true;
	}
	return false;
}
