#include "sched/manager.h"

#include "sched/internal.h"

bool is_manager(const struct sched *sched)
{
	return managed_here == sched;
}

bool is_own_thread(const struct sched *sched)
{
	return is_manager(sched) || (current_worker && current_worker->sched == sched);
}

/* Workers inherit all this from the manager, so it does not matter who starts the pool or submits. */
static int take_place(struct manager *self)
{
	const struct quay_config *config = &self->sched->settings->config;
	int priority = config->sched_priority + policy_is_real_time(config->sched_policy);
	char name[THREAD_NAME_SIZE];

	thread_format_name(name, config->name, "mgr");
	pthread_setname_np(pthread_self(), name);
	/* Its timers would each be 50 us late. Workers go back to the creator's slack. */
	thread_set_timer_slack(1);

	int error = machine_enter(self->sched);
	return error ? error : thread_set_priority(config->sched_policy, priority, config->nice);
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

static void dismiss_workers(struct manager *self)
{
	headcount_change(&self->sched->headcount, order = ORDER_DISMISS);
}

static void advance_start(struct manager *self, uint64_t now, uint64_t *deadline)
{
	self->failure = self->sizing.spawn_error;
	if (self->failure) {
		dismiss_workers(self);
		bring_forward(deadline, now);
	} else if (self->sizing.is_settled) {
		report_start(self, 0);
	}
}

/* `was_settled`: the chores are done, and no job has run since before they were looked at. */
static void advance_stop(struct manager *self, bool was_settled, uint64_t now, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	struct admission *admission = &sched->admission;
	bool aborting = sched_is_aborting(sched);

	if (aborting || sched->settings->config.interrupt_signal) {
		if (now >= self->next_interrupt) {
			crew_interrupt(sched, aborting ? CREW_ALL : CREW_LEASED);
			self->next_interrupt = now + REINTERRUPT_TIME;
		}
		bring_forward(deadline, self->next_interrupt);
	}
	/* With no job left there is no insider, and nothing more can be accepted. */
	if (was_settled && sched_headcount(sched).order != ORDER_DISMISS) {
		admission_set_gate(admission, GATE_CLOSED);
		dismiss_workers(self);
	}
}

/* Wakes every ready worker, so that one that is not trapped runs. The census raises the notice again. */
static uint64_t wake_past_traps(struct sched *sched, uint64_t *due, uint64_t now)
{
	if (*due && now >= *due) {
		*due = 0;
		atom_store(&sched->notices.may_be_trapped, false, seq_cst);
		if (sched_has_jobs(sched))
			idle_wake_many(&sched->idle, BITMAP_BITS);
	}
	if (!*due && atom_load(&sched->notices.may_be_trapped, seq_cst))
		*due = now + LOOK_AGAIN_TIME;
	return *due ? *due : QUAY_FOREVER;
}

/* One round of everything. False when the last worker has gone for good. */
static bool manage(struct manager *self, uint64_t *deadline)
{
	struct sched *sched = self->sched;
	uint64_t now = clock_now();
	bool stopping = atom_load(&self->stopping, seq_cst);
	const struct occupancy *occupancy = &sched->admission.occupancy;
	uint64_t exempt_begun = atom_load(&occupancy->exempt_begun, seq_cst);
	bool was_quiet = stopping && occupancy_is_zero(occupancy);
	bool has_chore = sched->chore(sched, now, stopping, deadline);

	/* Work that ends from here on rings the bell. */
	if (stopping)
		advance_stop(self,
		             was_quiet && !has_chore &&
		                     atom_load(&occupancy->exempt_begun, seq_cst) == exempt_begun &&
		                     occupancy_is_zero(occupancy),
		             now, deadline);

	crew_join(sched);
	if (bitmap_is_empty(&sched->crew.alive) && sched_headcount(sched).order == ORDER_DISMISS)
		return false;
	if (!bitmap_is_empty(&sched->crew.ended))
		bring_forward(deadline, now + LOOK_AGAIN_TIME);
	machine_check(sched, now);
	bring_forward(deadline, wake_past_traps(sched, &self->next_trap_check, now));
	bring_forward(deadline, sizing_adjust(&self->sizing, stopping, now, *deadline));
	if (is_starting(self) && !self->failure)
		advance_start(self, now, deadline);
	bring_forward(deadline, stalls_check(sched, &self->next_stall_check, now));
	bring_forward(deadline, trim_memory(sched, &self->next_trim, now));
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
		                     .sizing.sched = sched,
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
