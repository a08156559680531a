#include "sched/permits.h"

#include "os/clock.h"
#include "os/thread.h"

#include <quay/config.h>

/* A worker without a permit parks once it has run so many jobs, or for so long, without blocking. */
#define GRACE_JOBS 64
#define GRACE_TIME QUAY_MS(50)

int permits_limit(const struct permits *permits)
{
	int wanted = atom_load(&permits->parallelism, relaxed);
	int max_threads = atom_load(&permits->max_threads, relaxed);

	if (wanted == QUAY_AUTO)
		wanted = atom_load(&permits->cpus, relaxed);
	return MIN(wanted, max_threads);
}

bool permits_are_unlimited(const struct permits *permits)
{
	return permits_limit(permits) >= atom_load(&permits->max_threads, relaxed);
}

void permit_revoke(struct permits *permits, struct permit *permit, enum permit_state why)
{
	atom_store(&permit->state, why, relaxed);
	bitmap_remove(&permits->holders, permit->id);
}

void permit_take(struct permits *permits, struct permit *self)
{
	bitmap_add(&permits->holders, self->id);
	atom_store(&self->state, PERMIT_HELD, relaxed);
}

bool permit_is_available(const struct permits *permits, const struct permit *self)
{
	bool has_one = bitmap_has(&permits->holders, self->id);
	int others = permits_held(permits) - has_one;

	if (has_one || permit_state(self) == PERMIT_HELD)
		return others < permits_limit(permits) || permits_are_unlimited(permits);
	return permits_call_for_worker(permits);
}

static bool keeps_blocking(struct permit *self)
{
	enum permit_state state = permit_state(self);
	if (state != PERMIT_BLOCKED && state != PERMIT_BLOCKING)
		return false;

	uint64_t now = clock_now();
	if (state == PERMIT_BLOCKING && now < self->grace_ends && --self->grace_jobs)
		return true;

	long sleeps = self->sleeps;
	self->sleeps = thread_sleep_count();
	self->grace_ends = now + GRACE_TIME;
	self->grace_jobs = GRACE_JOBS;
	return state == PERMIT_BLOCKED || self->sleeps != sleeps;
}

static bool is_asked_to_park(struct permits *permits)
{
	return atom_load(&permits->to_park, relaxed) > 0 && atom_sub(&permits->to_park, 1, relaxed) > 0;
}

bool permit_renew(struct permits *permits, struct permit *self)
{
	if (likely(permit_is_available(permits, self))) {
		permit_take(permits, self);
		return true;
	}

	/* To park after each job that blocks, and have the standby start another, would cost two switches. */
	bool goes_on = keeps_blocking(self) && !is_asked_to_park(permits);
	permit_revoke(permits, self, goes_on ? PERMIT_BLOCKING : PERMIT_NONE);
	return goes_on;
}
