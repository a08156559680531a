#include "sched/manager.h"

#include "os/barrier.h"
#include "sched/crew.h"

#include <limits.h>

/* For what nobody will ring about: a thread that is being scheduled or is exiting, and jobs that wait. */
#define LOOK_AGAIN_TIME QUAY_MS(1)
#define SPAWN_RETRY_TIME QUAY_MS(10)

/* Jobs within spawn_threshold stand still if none has finished for so long. */
#define STANDSTILL_TIME QUAY_MS(10)

/* Long enough that a pool under waves of load does not give back pages only to fault them in again. */
#define TRIM_DELAY QUAY_MS(200)

/* An automatic reserve lapses at most a quarter of the idle timeout late. */
#define TRY_CHECKS_PER_TIMEOUT 4

static THREAD_LOCAL const struct sched *managed_here;

bool is_own_thread(const struct sched *sched)
{
	return managed_here == sched || (current_worker && current_worker->sched == sched);
}

static void lower(uint64_t *deadline, uint64_t time)
{
	*deadline = MIN(*deadline, time);
}

/* Workers inherit all this from the manager, so it does not matter who starts the pool or submits. */
static int take_place(struct manager *self)
{
	const struct settings *settings = self->sched->settings;
	const struct quay_config *config = &settings->config;
	int priority = config->sched_priority + policy_is_real_time(config->sched_policy);
	char name[THREAD_NAME_SIZE];

	thread_format_name(name, config->name, "mgr");
	pthread_setname_np(pthread_self(), name);
	/* Its ticks and timers would each be 50 us late. Workers go back to the creator's slack. */
	thread_set_timer_slack(1);

	int error = thread_place(&settings->cpus, config->sched_policy, priority, config->nice);
	if (error || (error = cpus_of_this_thread(&self->cpus)))
		return error;

	int cpus = cpus_count(&self->cpus);
	seats_set_up(&self->sched->seats, MIN(cpus, settings->cpu_quota), config->pin_threads ? cpus : 0,
	             process_fence_enable());
	return 0;
}

static void report_start(struct manager *self, int result)
{
	atom_store(&self->start_result, result, seq_cst);
	event_signal(&self->started);
}

static bool is_starting(const struct manager *self)
{
	return atom_load(&self->start_result, relaxed) == MANAGER_STARTING;
}

static bool is_stopping(const struct manager *self)
{
	return atom_load(&self->stopping, seq_cst);
}

static void dismiss_workers(struct manager *self)
{
	headcount_change(&self->sched->headcount, order = ORDER_DISMISS);
}

static bool tried_lately(struct manager *self, uint64_t now, uint64_t *deadline)
{
	atomic_bool *tried = &self->sched->notices.tried;
	uint64_t timeout = atom_load(&self->sched->limits.idle_timeout, relaxed);

	/* The flag stays up for a while after we have seen it, or each try would ring the bell. */
	if (atom_load(tried, seq_cst)) {
		self->last_try = now;
		if (!self->flag_seen_at)
			self->flag_seen_at = now;

		uint64_t clear_at = time_add(self->flag_seen_at, timeout / TRY_CHECKS_PER_TIMEOUT);
		if (now < clear_at) {
			lower(deadline, clear_at);
		} else {
			self->flag_seen_at = 0;
			atom_store(tried, false, seq_cst);
		}
	}
	if (!self->last_try || now >= time_add(self->last_try, timeout))
		return false;
	lower(deadline, time_add(self->last_try, timeout));
	return true;
}

static int update_reserve(struct manager *self, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	bool in_force =
	        sched->settings->config.reserved_threads != QUAY_AUTO || tried_lately(self, now, deadline);
	int reserve = in_force ? sched->settings->reserve : 0;

	if (reserve != atom_load(&sched->notices.reserve_in_force, relaxed))
		atom_store(&sched->notices.reserve_in_force, reserve, seq_cst);
	return reserve;
}

static bool jobs_stand_still(struct manager *self, bool unserved, uint64_t now)
{
	struct admission_totals totals = admission_totals(&self->sched->admission);
	uint64_t finished = totals.completed + totals.cancelled;

	if (!unserved || finished != self->finished_jobs)
		self->still_since = 0;
	if (unserved && !self->still_since)
		self->still_since = now;
	self->finished_jobs = finished;
	return unserved && now - self->still_since >= STANDSTILL_TIME;
}

static uint64_t next_eviction(const struct manager *self)
{
	const struct limits *limits = &self->sched->limits;
	int per_timeout = atom_load(&limits->max_evict_count, relaxed);

	if (!per_timeout || !self->last_eviction)
		return 0;
	return time_add(self->last_eviction,
	                atom_load(&limits->idle_timeout, relaxed) / (uint64_t)per_timeout);
}

static struct census take_census(struct manager *self, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	const struct limits *limits = &sched->limits;
	struct census census = { .jobs_unserved = !sched_wake_for_jobs(sched) };
	struct headcount count = sched_headcount(sched);

	census.threads = count.threads;
	census.max_threads = headcount_limit(count);
	census.vacancies = count.vacancies;
	census.leased = atom_load(&limits->leased_threads, seq_cst);
	census.spawn_threshold = atom_load(&limits->spawn_threshold, relaxed);
	census.jobs_stand_still = census.spawn_threshold && jobs_stand_still(self, census.jobs_unserved, now);
	if (census.jobs_unserved || census.vacancies)
		census.unfinished_jobs = admission_outstanding(&sched->admission);
	if (!is_stopping(self)) {
		census.min_threads = atom_load(&limits->min_threads, relaxed);
		census.reserve = update_reserve(self, now, deadline);
		census.reserve_ran_short = atom_load(&sched->notices.reserve_ran_short, seq_cst) &&
		                           atom_swap(&sched->notices.reserve_ran_short, false, seq_cst);
		if (now >= next_eviction(self))
			census.may_retire = atom_load(&limits->max_evict_count, relaxed) ? 1 : INT_MAX;
	}

	uint64_t next_expiry = crew_count(sched, now, &census);
	if (census.threads > MAX(census.min_threads, census.leased + census.reserve)) {
		lower(deadline, next_expiry);
		if (census.expired && next_eviction(self) > now)
			lower(deadline, next_eviction(self));
	}
	return census;
}

static void spawn(struct manager *self, int count, uint64_t now, uint64_t *deadline)
{
	while (count-- && now >= self->next_spawn) {
		int error = crew_spawn(self->sched, &self->cpus);

		if (error && is_starting(self)) {
			self->failure = error;
			dismiss_workers(self);
			*deadline = now;
			return;
		}
		if (error)
			self->next_spawn = now + SPAWN_RETRY_TIME;
		self->still_since = 0;
	}
	if (now < self->next_spawn)
		lower(deadline, self->next_spawn);
}

static void size_crew(struct manager *self, uint64_t now, uint64_t *deadline)
{
	struct census census = take_census(self, now, deadline);
	struct plan plan = policy_plan(&census);

	idle_wake_many(&self->sched->idle, MAX(census.threads - census.max_threads, 0) + census.vacancies);
	if (plan.spawn)
		spawn(self, plan.spawn, now, deadline);
	else if (is_starting(self) && !self->failure && !census.starting)
		report_start(self, 0);
	if (plan.retire && crew_retire(self->sched, now, plan.retire))
		self->last_eviction = now;
	/* A retirement changes what is due, and may have taken the worker that a job was counting on. */
	if (plan.retire)
		*deadline = now;
	if (plan.look_again)
		lower(deadline, now + LOOK_AGAIN_TIME);
}

/* With every worker at rest and the queue paused, the ring's tail cannot come round during the trim. */
static void trim_ring(struct sched *sched)
{
	uint32_t tail = ring_tail(sched->queue.ring);

	if (!admission_is_quiet(&sched->admission))
		return;
	sched_pause(sched);
	if (crew_is_resting(sched) && ring_tail(sched->queue.ring) == tail)
		run_queue_trim_ring(&sched->queue, tail,
		                    (uint32_t)sched->settings->config.max_queued + BITMAP_BITS);
	sched_resume(sched);
}

static bool has_memory_to_trim(const struct sched *sched)
{
	const struct quay_config *config = &sched->settings->config;

	/* A pool with all its room allocated up front wants no page faults later. */
	return config->max_queued > config->queue_capacity &&
	       (store_wants_trim(&sched->queue.store) || run_queue_wants_ring_trim(&sched->queue));
}

static void trim_memory(struct manager *self, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;

	if (self->next_trim && now >= self->next_trim) {
		self->next_trim = 0;
		if (admission_outstanding(&sched->admission) <=
		    sched->settings->config.queue_capacity + sched_headcount(sched).threads)
			store_trim(&sched->queue.store);
		if (run_queue_wants_ring_trim(&sched->queue))
			trim_ring(sched);
	}
	if (!self->next_trim && has_memory_to_trim(sched))
		self->next_trim = now + TRIM_DELAY;
	if (self->next_trim)
		lower(deadline, self->next_trim);
}

static void advance_stop(struct manager *self, bool has_chore, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	struct admission *admission = &sched->admission;
	bool aborting = sched_is_aborting(sched);

	if (aborting || sched->settings->config.interrupt_signal) {
		if (now >= self->next_interrupt) {
			crew_interrupt(roster_view(&sched->roster), aborting ? CREW_ALL : CREW_LEASED);
			self->next_interrupt = now + REINTERRUPT_TIME;
		}
		lower(deadline, self->next_interrupt);
	}
	/* With no job left there is no insider, and nothing more can be accepted. */
	if (!has_chore && sched_headcount(sched).order != ORDER_DISMISS && admission_is_quiet(admission)) {
		admission_set_gate(admission, GATE_CLOSED);
		dismiss_workers(self);
	}
}

/* One round of everything. False when the last worker has gone for good. */
static bool manage(struct manager *self, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	uint64_t now = clock_now();
	bool stopping = is_stopping(self);
	uint64_t next_chore = sched->chore ? sched->chore(sched, now, stopping) : QUAY_FOREVER;

	lower(deadline, next_chore);
	if (stopping)
		advance_stop(self, next_chore != QUAY_FOREVER, now, deadline);

	struct crew_left left = crew_join(sched);
	if (!left.threads && sched_headcount(sched).order == ORDER_DISMISS)
		return false;
	if (left.ending)
		lower(deadline, now + LOOK_AGAIN_TIME);
	lower(deadline, watch_seats(&self->watch, sched, now));
	size_crew(self, now, deadline);
	lower(deadline, watch_stalls(&self->watch, sched, now));
	trim_memory(self, now, deadline);
	return true;
}

static void *manager_main(void *manager)
{
	struct manager *self = manager;
	struct sched *sched = self->sched;

	managed_here = sched;
	self->failure = take_place(self);
	if (self->failure)
		dismiss_workers(self);
	for (;;) {
		uint32_t key = event_arm(&sched->bell);
		uint64_t deadline = QUAY_FOREVER;

		if (!manage(self, &deadline))
			break;
		event_wait(&sched->bell, key, deadline);
	}
	atom_store(&sched->notices.reserve_in_force, 0, relaxed);
	store_trim(&sched->queue.store);
	if (self->failure)
		report_start(self, self->failure);
	else
		self->on_stopped.fn(self->on_stopped.arg);
	return NULL;
}

int manager_start(struct manager *manager, struct sched *sched, struct quay_job on_stopped)
{
	*manager = (struct manager){ .sched = sched,
		                     .on_stopped = on_stopped,
		                     .start_result = MANAGER_STARTING };
	atom_store(&sched->notices.tried, false, relaxed);
	headcount_change(&sched->headcount, order = ORDER_NONE);

	int result = thread_create(&manager->thread, &(struct thread_options){ 0 }, manager_main, manager);
	if (result)
		return result;
	for (;;) {
		uint32_t key = event_arm(&manager->started);

		if ((result = atom_load(&manager->start_result, seq_cst)) != MANAGER_STARTING)
			break;
		event_wait(&manager->started, key, QUAY_FOREVER);
	}
	if (result)
		manager_join(manager);
	return result;
}

void manager_stop(struct manager *manager)
{
	atom_store(&manager->stopping, true, seq_cst);
	sched_ring_manager(manager->sched);
}

void manager_join(struct manager *manager)
{
	pthread_join(manager->thread, NULL);
}
