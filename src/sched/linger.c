#include "sched/linger.h"

#include "os/clock.h"
#include "os/thread.h"

#include <sys/param.h>

/* A submitter that never lets up fills a batch in less than this. */
#define GLANCE_INTERVAL QUAY_US(4)

/* A pause has paid if it brought in a job for each of these nanoseconds. */
#define PAYING_GAP 128
#define MAX_BACKOFF 1024u

static bool has_been_paying(struct linger *linger, uint64_t jobs)
{
	if (linger->jobs_to_pay) {
		bool paid = jobs >= linger->jobs_to_pay;

		linger->backoff = paid ? linger->backoff / 4 : MIN(2 * linger->backoff + 1, MAX_BACKOFF);
		linger->to_skip = paid ? 0 : linger->backoff;
		linger->jobs_to_pay = 0;
	}
	if (linger->to_skip == 0)
		return true;
	linger->to_skip--;
	return false;
}

uint64_t linger_on(struct linger *linger, const struct run_queue *queue, uint64_t jobs)
{
	if (!has_been_paying(linger, jobs))
		return 0;

	uint64_t began = clock_now(), now = began;
	uint32_t listings = run_queue_length(queue), before;
	do {
		/* If CPUs are short, a submitter makes better use of this one. */
		for (uint64_t glance = now + GLANCE_INTERVAL; now < glance; now = clock_now())
			thread_yield();
		before = listings;
		listings = run_queue_length(queue);
	} while (listings > before && listings < LINGER_MAX_LISTINGS);

	linger->jobs_to_pay = jobs + (now - began) / PAYING_GAP;
	return now - began;
}
