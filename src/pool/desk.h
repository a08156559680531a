/* What the pool and its layers keep in each submitter's record. Only the submitter writes it. */
#pragma once

#include "queue/submitter.h"

/* Where a submitter is among the jobs that it samples; see pool/sampler.h. */
struct pace {
	uint16_t before, after; /* jobs of this block on either side of its sample */
	uint8_t doublings;      /* a block holds 2 to this power */
	uint64_t paid_until;
};

/* Where a submitter is in its page of slots for tasks; see task/slots.h. */
struct slot_cursor {
	struct slot_page *page;
	struct page_header *header;
	uint64_t lane_position; /* after the last entry that it queued for a slot */
	uint32_t first_index, version, random;
	uint32_t next;      /* the first that it has not used, or 0 without a page */
	uint32_t base, top; /* from `base` to `next` their entries are neighbours, and from `top` on dead */
};

struct desk {
	struct pace paces[2]; /* for jobs that start a listing, and for those that join one */
	char *next_sample;
	struct slot_cursor slots;
	int dead_entries; /* see task/dead.h */
	bool is_attached;
} __attribute__((may_alias));

_Static_assert(sizeof(struct desk) <= sizeof(((struct submitter *)0)->scratch), "a desk must fit its record");

static inline struct desk *desk_of(const struct submitter *submitter)
{
	return (struct desk *)(void *)submitter->scratch;
}
