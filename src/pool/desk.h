/* What the pool and its layers keep in each submitter's record. Only the submitter writes it. */
#pragma once

#include "queue/submitter.h"

/* Where a submitter is among the jobs that it samples; see pool/sampler.h. */
struct pace {
	uint16_t before, after; /* jobs of this block on either side of its sample */
	uint8_t doublings;      /* a block holds 2 to this power */
	uint64_t paid_until;
};

/* The cells that a worker has queued last; see task/cell.h. */
struct trail {
	struct cell *newest, *spare;
	uint64_t accepted; /* the account's count after the last of them */
	uint32_t depth;
};

struct desk {
	struct pace paces[2]; /* for jobs that start a listing, and for those that join one */
	char *next_sample, *next_cell;
	struct trail trail;
	/* Tasks whose place in the queue went to another, so that admission never saw them end. */
	_Atomic uint64_t replaced_completed, replaced_cancelled;
	bool is_attached;
} __attribute__((may_alias));

_Static_assert(sizeof(struct desk) <= sizeof(((struct submitter *)0)->scratch), "a desk must fit its record");

static inline struct desk *desk_of(const struct submitter *submitter)
{
	return (struct desk *)(void *)submitter->scratch;
}
