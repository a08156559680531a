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
			uint8_t order : 2;
			uint8_t urgent : 6; /* 1 while the ticket for the urgent queue is to be had */
		};
		uint32_t any_of_those;
	};
};

/* Makes `change` to a field, if `condition` holds of `seen`: headcount_change_if(&count, seen.max, max--). */
#define headcount_change_if(count, condition, change)                                               \
	__extension__({                                                                             \
		struct headcount seen = atom_load(count, seq_cst), next;                            \
		bool holds;                                                                         \
		do {                                                                                \
			next = seen;                                                                \
			next.change;                                                                \
		} while ((holds = (condition)) && !atom_cas(count, &seen, next, seq_cst, seq_cst)); \
		holds;                                                                              \
	})
#define headcount_change(count, change) ((void)headcount_change_if(count, true, change))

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
