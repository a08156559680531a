/* Serving the urgent queue. It has one permit of its own, so computations never hold it up for long. */
#include "sched/internal.h"

bool urgent_is_within_reach(const struct sched *sched, const struct worker *self)
{
	struct headcount count = sched_headcount(sched);

	return unlikely(count.urgent) && !count.pauses &&
	       (permits_free(&sched->permits) >= 0 ||
	        (self && bitmap_has(&sched->permits.holders, self->id)));
}

static void issue_ticket(struct sched *sched, enum haste haste)
{
	headcount_change(&sched->headcount, urgent = 1);
	/* Pairs with the fence in mailbox_become_ready(): either the worker sees the ticket, or we see the
	 * worker. */
	fence_after_rmw();
	if (haste == HASTE_NOW && urgent_is_within_reach(sched, NULL) && !idle_alert_searcher(&sched->idle))
		idle_wake_parked(&sched->idle);
	sched_wake(sched, haste);
}

void sched_push_urgent(struct sched *sched, struct urgent_item *item, enum haste haste)
{
	if (urgent_push(&sched->urgent, item))
		issue_ticket(sched, haste);
}

struct urgent_item *sched_take_urgent(struct sched *sched, struct urgent_filter filter)
{
	bool has_more;

	if (!headcount_change_if(&sched->headcount, seen.urgent, urgent = 0))
		return NULL;

	struct urgent_item *item = urgent_take(&sched->urgent, filter, &has_more);
	if (has_more)
		issue_ticket(sched, HASTE_NONE);
	return item;
}

bool worker_take_urgent(struct worker *self, bool even_after_run, struct quay_job *job)
{
	struct sched *sched = self->sched;

	if (likely(!urgent_is_within_reach(sched, self)))
		return false;

	uint64_t now = clock_now();
	if (even_after_run || self->taker.claims != self->urgent_run_claims)
		self->urgent_run = 0;
	if (!self->urgent_run)
		self->urgent_run_began = now;
	if (self->urgent_run >= MAX_RUN_COUNT || now >= self->urgent_run_began + MAX_RUN_TIME) {
		self->urgent_run = 0;
		return false;
	}
	permit_take(&sched->permits, &self->permit);
	*job = (struct quay_job){ sched->serve_urgent,
		                  sched_take_urgent(sched, (struct urgent_filter){ 0 }) };
	self->urgent_run++;
	self->urgent_run_claims = self->taker.claims;
	return job->arg;
}
