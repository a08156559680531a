/* The manager's work on the pool's size: take a census, ask the policy, and carry out its plan. */
#include "sched/internal.h"
#include "sched/manager.h"
#include "sched/policy.h"

#include <limits.h>

#define SPAWN_RETRY_TIME QUAY_MS(10)

/* Then the manager looks at its timers, before it creates more threads. */
#define MAX_SPAWN_TIME QUAY_US(200)

/* Jobs that wait stand still if none has finished for so long. */
#define STANDSTILL_TIME QUAY_MS(10)

/* An automatic reserve lapses at most a quarter of the idle timeout late. */
#define TRY_CHECKS_PER_TIMEOUT 4

/* However short the idle timeout is, the manager wakes for it no more often than this. */
#define MIN_IDLE_CHECK_INTERVAL QUAY_MS(10)

static bool tried_lately(struct sizing *self, uint64_t now, uint64_t *deadline)
{
	atomic_bool *tried = &self->sched->notices.tried;
	uint64_t timeout = atom_load(&self->sched->limits.idle_timeout, relaxed);

	timeout = MAX(timeout, MIN_IDLE_CHECK_INTERVAL);

	/* The flag stays up for a while after we have seen it, or each try would ring the bell. */
	if (atom_load(tried, seq_cst)) {
		self->last_try = now;
		if (!self->flag_seen_at)
			self->flag_seen_at = now;

		uint64_t clear_at = time_add(self->flag_seen_at, timeout / TRY_CHECKS_PER_TIMEOUT);
		if (now < clear_at) {
			bring_forward(deadline, clear_at);
		} else {
			self->flag_seen_at = 0;
			atom_store(tried, false, seq_cst);
		}
	}
	if (!self->last_try || now >= time_add(self->last_try, timeout))
		return false;
	bring_forward(deadline, time_add(self->last_try, timeout));
	return true;
}

static int update_reserve(struct sizing *self, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	bool in_force =
	        sched->settings->config.reserved_threads != QUAY_AUTO || tried_lately(self, now, deadline);
	int reserve = in_force ? sched->settings->reserve : 0;

	if (reserve != atom_load(&sched->notices.reserve_in_force, relaxed))
		atom_store(&sched->notices.reserve_in_force, reserve, seq_cst);
	return reserve;
}

static bool jobs_stand_still(struct sizing *self, bool unserved, uint64_t now)
{
	uint64_t finished = unserved ? occupancy_finished(&self->sched->admission.occupancy) : 0;

	if (!unserved || finished != self->finished_jobs)
		self->still_since = 0;
	if (unserved && !self->still_since)
		self->still_since = now;
	self->finished_jobs = finished;
	return unserved && now - self->still_since >= STANDSTILL_TIME;
}

static uint64_t next_eviction(const struct sizing *self)
{
	const struct limits *limits = &self->sched->limits;
	int per_timeout = atom_load(&limits->max_evict_count, relaxed);

	if (!per_timeout || !self->last_eviction)
		return 0;
	return time_add(self->last_eviction,
	                atom_load(&limits->idle_timeout, relaxed) / (uint64_t)per_timeout);
}

/* To count the workers that have idled out reads each parked one, so that waits until one may retire. */
static void count_expired(struct sizing *self, struct census *census, uint64_t now, uint64_t *deadline)
{
	uint64_t timeout = atom_load(&self->sched->limits.idle_timeout, relaxed);
	uint64_t due = MAX(next_eviction(self), time_add(self->first_idle_since, timeout));

	due = MAX(due, self->last_count + MIN_IDLE_CHECK_INTERVAL);
	if (now >= due) {
		self->last_count = self->first_idle_since = now;
		census->expired = crew_count_expired(self->sched, now, &self->first_idle_since);
		due = MAX(time_add(self->first_idle_since, timeout), now + MIN_IDLE_CHECK_INTERVAL);
	}
	bring_forward(deadline, due);
}

static struct census take_census(struct sizing *self, bool stopping, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	const struct limits *limits = &sched->limits;
	struct census census = { .jobs_unserved = sched_has_jobs(sched) && !sched_wake(sched, HASTE_NONE) };
	struct headcount count = sched_headcount(sched);

	census.threads = count.threads;
	census.starting = bitmap_count(&sched->crew.starting);
	census.ready = idle_ready_count(&sched->idle);
	census.max_threads = headcount_limit(count);
	census.vacancies = count.vacancies;
	census.leased = atom_load(&limits->leased_threads, seq_cst);
	census.spawn_threshold = atom_load(&limits->spawn_threshold, relaxed);
	census.jobs_stand_still = jobs_stand_still(self, census.jobs_unserved, now);
	if (census.jobs_unserved || census.vacancies)
		census.unfinished_jobs = occupancy_jobs(&sched->admission.occupancy) +
		                         occupancy_exempt(&sched->admission.occupancy);
	if (!stopping) {
		census.min_threads = atom_load(&limits->min_threads, relaxed);
		census.reserve = update_reserve(self, now, deadline);
		census.reserve_ran_short = atom_load(&sched->notices.reserve_ran_short, seq_cst) &&
		                           atom_swap(&sched->notices.reserve_ran_short, false, seq_cst);
		if (now >= next_eviction(self))
			census.may_retire = atom_load(&limits->max_evict_count, relaxed) ? 1 : INT_MAX;
	}

	if (census.threads > MAX(census.min_threads, census.leased + census.reserve))
		count_expired(self, &census, now, deadline);
	return census;
}

static void spawn(struct sizing *self, int count, uint64_t now, uint64_t *deadline)
{
	while (count-- && now >= self->next_spawn) {
		self->spawn_error = crew_spawn(self->sched);
		if (self->spawn_error) {
			self->next_spawn = now + SPAWN_RETRY_TIME;
			/* The CPU that it was to be pinned to may have gone. */
			machine_ask(&self->sched->machine);
		}
		self->still_since = 0;
		if (count && deadline_has_passed(MIN(*deadline, now + MAX_SPAWN_TIME))) {
			*deadline = now;
			return;
		}
	}
}

uint64_t sizing_adjust(struct sizing *self, bool stopping, uint64_t now, uint64_t deadline)
{
	struct census census = take_census(self, stopping, now, &deadline);
	struct plan plan = policy_plan(&census);

	idle_wake_many(&self->sched->idle, MAX(census.threads - census.max_threads, 0) + census.vacancies);
	spawn(self, plan.spawn, now, &deadline);
	self->is_settled = !plan.spawn && !census.starting;
	if (plan.spawn && now < self->next_spawn)
		bring_forward(&deadline, self->next_spawn);
	if (plan.look_again)
		bring_forward(&deadline, now + LOOK_AGAIN_TIME);
	/* Idled-out workers are being kept as the reserve, so do not count them again for one timeout. */
	if (census.expired && !plan.retire)
		self->first_idle_since = now;
	if (plan.retire && crew_retire(self->sched, now, plan.retire))
		self->last_eviction = now;
	/* A retirement changes what is due, and may have taken the worker that a job was counting on. */
	return plan.retire ? now : deadline;
}
