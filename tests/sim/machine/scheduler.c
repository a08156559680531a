/*
 * Who runs next, and what time it is.
 *
 * Each seed draws a temperament. Threads are chosen either at random or by priority, where a preempted thread
 * falls to the lowest (as in PCT), which lets one thread get far ahead of another. Preemptions come at random
 * steps, and also at a few sites in the code, so that a line which runs once is as likely to be hit as one in
 * a loop. Some of them become stalls, during which timeouts fire.
 */
#include "machine.h"

#include <limits.h>
#include <sys/param.h>

#define EPOCH UINT64_C(1000000000000)

/* Each idle read of the clock takes twice as long as the last, so a timed spin is over in a few steps. */
#define MAX_CLOCK_READ_TIME 25000
#define READS_OF_ENDLESS_SPIN 16

/* A few very long ones then end a spin that was only long. */
#define LONG_READS 6
#define LONG_READ_TIME 600000

uint64_t now;

static struct {
	bool by_priority;
	int steps_per_preemption, preemptions_per_stall;
	uint64_t site_salt, site_threshold;
	uint64_t step_time, clock_read_time;
} temperament;

static struct {
	uint64_t random, steps, idle_time;
	uint64_t next_preemption, next_deadline, freeze_from;
	int64_t lowest_priority;
	bool is_calm, freeze_at_site, someone_woke;
} run;

static uint64_t mix(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static uint64_t draw(void)
{
	return mix(run.random += 0x9e3779b97f4a7c15);
}

int sim_between(int lowest, int highest)
{
	return lowest + (int)((draw() >> 32) * (uint64_t)(highest - lowest + 1) >> 32);
}

bool sim_one_in(int n)
{
	return sim_between(1, n) == 1;
}

uint64_t sim_steps(void)
{
	return run.steps;
}

static void plan_preemption(void)
{
	run.next_preemption = run.steps + (uint64_t)sim_between(1, 2 * temperament.steps_per_preemption);
}

void scheduler_reset(void)
{
	run = (__typeof__(run)){ .random = mix(options.seed),
		                 .next_deadline = SIM_FOREVER,
		                 .freeze_from = SIM_FOREVER };
	now = EPOCH;
	temperament.by_priority = !sim_one_in(3);
	temperament.steps_per_preemption =
	        (int)(temperament.by_priority ? sim_pick(20, 100, 500, 5000) : sim_pick(2, 6, 20, 100));
	temperament.preemptions_per_stall =
	        (int)sim_pick(2, 10, INT_MAX / 2) + 100 / temperament.steps_per_preemption * 10;
	temperament.site_salt = draw() | 1;
	temperament.site_threshold = UINT64_MAX / sim_pick(15, 50, 150);
	temperament.step_time = sim_pick(1, 2, 5, 40);
	temperament.clock_read_time = sim_pick(25, 400, 3000);
	plan_preemption();
}

static void make_runnable(struct sim_thread *thread)
{
	thread->state = THREAD_RUNNABLE;
	thread->channel = NULL;
	thread->deadline = thread->patience_ends = SIM_FOREVER;
	run.someone_woke = true;
	if (options.even_pace)
		pace_admit(thread);
}

void scheduler_admit(struct sim_thread *thread)
{
	thread->priority = sim_between(1, INT_MAX);
	make_runnable(thread);
}

#define for_each_thread(thread) \
	for (struct sim_thread *thread = threads; (thread) < threads + thread_count; (thread)++)

static void fire_deadlines(void)
{
	run.next_deadline = SIM_FOREVER;
	for_each_thread (thread) {
		if (thread->deadline <= now)
			make_runnable(thread);
		run.next_deadline = MIN(run.next_deadline, thread->deadline);
	}
}

/* The channel of a scenario's own sleep, which like a stall is no fault of the library's. */
static const char napping;

/* With nobody to run, moves on to the next deadline, or to the end of somebody's patience. */
static bool pass_time(void)
{
	struct sim_thread *impatient = threads;
	bool is_idle = true, all_ended = true;

	fire_deadlines();
	for_each_thread (thread) {
		if (thread->state == THREAD_RUNNABLE)
			return true;
		is_idle &= thread->state != THREAD_STALLED && thread->channel != &napping;
		all_ended &= thread->state == THREAD_UNUSED || thread->state == THREAD_ENDED;
		if (thread->patience_ends < impatient->patience_ends)
			impatient = thread;
	}
	if (all_ended)
		return false;

	uint64_t wait = run.next_deadline - now, patience = impatient->patience_ends - run.idle_time;
	if (is_idle && impatient->patience_ends != SIM_FOREVER && patience < wait) {
		wait = patience;
		make_runnable(impatient);
	} else {
		sim_check(run.next_deadline != SIM_FOREVER, "deadlock: no thread will ever run again");
	}
	now += wait;
	run.idle_time += is_idle ? wait : 0;
	fire_deadlines();
	return true;
}

static struct sim_thread *choose(void)
{
	struct sim_thread *chosen = NULL;
	int candidates = 0;

	run.someone_woke = false;
	if (options.even_pace)
		return pace_next();
	for_each_thread (thread) {
		if (thread->state == THREAD_RUNNABLE &&
		    (!candidates++ || (temperament.by_priority ? thread->priority > chosen->priority
		                                               : sim_one_in(candidates))))
			chosen = thread;
	}
	return chosen;
}

void scheduler_leave(void)
{
	struct sim_thread *next;

	while (!(next = choose()))
		if (!pass_time())
			return;
	switch_to(next);
}

static void suspend(enum thread_state state, uint64_t deadline)
{
	/* A stall stands for any delay, that of a store too. */
	if (state != THREAD_STALLED)
		drain_stores();
	self->state = state;
	self->deadline = deadline;
	run.next_deadline = MIN(run.next_deadline, deadline);
	scheduler_leave();
}

static void yield(void)
{
	self->priority = --run.lowest_priority;
	scheduler_leave();
}

int WRAP(sched_yield)(void)
{
	slow_step(CALLER, "sched_yield");
	if (!options.even_pace)
		yield();
	return 0;
}

static void preempt(void)
{
	struct sim_thread *other = &threads[sim_between(0, thread_count - 1)];

	plan_preemption();
	/* Left to the clock, a stall would hardly ever end in the middle of somebody's race. */
	if (other->state == THREAD_STALLED)
		make_runnable(other);
	if (sim_one_in(temperament.preemptions_per_stall))
		suspend(THREAD_STALLED, now + sim_pick(1000, 30000, 700000, 3000000));
	else
		yield();
}

static bool is_chosen_site(const void *site)
{
	return mix(site_offset(site) * temperament.site_salt) < temperament.site_threshold;
}

void step(const void *site)
{
	self->site = site;
	sim_check(++run.steps < options.max_steps, "livelock: the schedule does not end");
	if (now >= run.next_deadline)
		fire_deadlines();
	if (options.even_pace) {
		if (pace_step())
			scheduler_leave();
		return;
	}
	if (run.is_calm) {
		now++;
		self->cpu_time++;
		return;
	}
	now += temperament.step_time;
	self->cpu_time += temperament.step_time;

	bool at_chosen_site = is_chosen_site(site);
	if (run.steps >= run.freeze_from && !self->never_frozen && (at_chosen_site || !run.freeze_at_site)) {
		run.freeze_from = SIM_FOREVER;
		sim_note("is frozen");
		suspend(THREAD_FROZEN, SIM_FOREVER);
	} else if (run.steps >= run.next_preemption || (at_chosen_site && sim_one_in(2))) {
		preempt();
	} else if (run.someone_woke && temperament.by_priority) {
		scheduler_leave();
	}
}

void step_reading_clock(const void *site)
{
	step(site);
	if (options.even_pace) {
		pace_charge(PACE_CLOCK_READ);
		return;
	}

	int reads = self->idle_clock_reads++;
	uint64_t first_time = run.is_calm ? PACE_CLOCK_READ : temperament.clock_read_time;
	uint64_t time = MIN(first_time << MIN(reads, 10), MAX_CLOCK_READ_TIME);

	now += time;
	self->cpu_time += time;
	if (reads >= READS_OF_ENDLESS_SPIN) {
		suspend(THREAD_POLLING,
		        reads < READS_OF_ENDLESS_SPIN + LONG_READS ? now + LONG_READ_TIME : SIM_FOREVER);
	} else if (reads > 0 && sim_one_in(2)) {
		yield();
	}
}

void note_write(void)
{
	self->idle_clock_reads = 0;
	for_each_thread (thread) {
		if (thread->state == THREAD_POLLING)
			make_runnable(thread);
		/* A spinner gets a few more rounds in which to see it. */
		thread->idle_clock_reads = MIN(thread->idle_clock_reads, READS_OF_ENDLESS_SPIN - 6);
	}
}

bool sleep_on(const void *channel, uint64_t deadline)
{
	self->channel = channel;
	self->was_woken = false;
	self->idle_clock_reads = 0;
	self->sleeps++;
	suspend(THREAD_ASLEEP, deadline);
	return self->was_woken;
}

int wake(const void *channel, int count)
{
	int woken = 0;

	for_each_thread (thread) {
		if (thread->state == THREAD_ASLEEP && thread->channel == channel && woken < count) {
			make_runnable(thread);
			thread->was_woken = true;
			woken++;
		}
	}
	return woken;
}

void sim_work(uint64_t time)
{
	now += time;
	self->cpu_time += time;
	step(CALLER);
}

void sim_sleep(uint64_t time)
{
	system_step(CALLER, "sleep");
	sleep_on(&napping, now + time);
}

void sim_count_add(struct sim_count *count, int amount)
{
	step(CALLER);
	drain_stores();
	observe_sync(count, ACCESS_RELEASES);
	count->value += amount;
	wake(count, INT_MAX);
}

bool sim_count_reaches(struct sim_count *count, int target, uint64_t patience)
{
	uint64_t ends = patience == SIM_FOREVER ? SIM_FOREVER : run.idle_time + patience;

	self->site = CALLER;
	while (count->value < target) {
		self->patience_ends = ends;
		if (!sleep_on(count, SIM_FOREVER) && count->value < target)
			return false;
	}
	observe_sync(count, ACCESS_ACQUIRES);
	return true;
}

bool sim_settle(uint64_t patience)
{
	sim_count_reaches(&(struct sim_count){ 0 }, 1, patience);
	return run.next_deadline == SIM_FOREVER;
}

void sim_set_calm(bool is_calm)
{
	run.is_calm = is_calm;
	plan_preemption();
}

void sim_freeze_someone(int steps)
{
	run.freeze_from = run.steps + (uint64_t)sim_between(1, steps);
	run.freeze_at_site = sim_one_in(2);
}

void sim_never_freeze_me(void)
{
	self->never_frozen = true;
}

bool sim_is_frozen(const struct sim_thread *thread)
{
	return thread->state == THREAD_FROZEN;
}

void sim_thaw(void)
{
	run.freeze_from = SIM_FOREVER;
	for_each_thread (thread)
		if (thread->state == THREAD_FROZEN)
			make_runnable(thread);
}
