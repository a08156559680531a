#include "task/timers.h"

#include "task/layer.h"
#include "task/submit.h"

/* The manager sorts the inbox at least this often, so that no timer is late for a heap of unsorted ones. */
#define TIMERS_PER_SORT 4096

/* Then it sees to its other duties. */
#define TIMERS_PER_ROUND 1024

/* For what nobody will ring about: room in a full queue, and a call that is under way. */
#define RETRY_TIME QUAY_US(200)
#define LOCK_RETRY_TIME QUAY_US(10)

/* About what it takes to wake the manager and then a worker, which spins for any time that is left. */
#define HEAD_START QUAY_US(40)

void timers_init(struct timers *timers, bool may_spin)
{
	if (may_spin)
		timers->head_start = HEAD_START;
	atomic_init(&timers->next_look, QUAY_FOREVER);
	wheel_init(&timers->wheel, clock_now());
}

bool timers_enter(struct quay_pool *pool)
{
	struct timers *timers = &pool->layer->timers;

	/* Pairs with calls_are_under_way(): either it sees us, or we see the gate that the stop has shut. */
	uint64_t entered = atom_add(&timers->entered, 1, seq_cst) + 1;
	if (admission_gate(&pool->sched.admission) != GATE_OPEN) {
		atom_add(&timers->left, 1, release);
		return false;
	}
	if (entered % TIMERS_PER_SORT == 0)
		sched_ring_manager(&pool->sched);
	return true;
}

static bool calls_are_under_way(const struct timers *timers)
{
	uint64_t left = atom_load(&timers->left, acquire);

	return atom_load(&timers->entered, seq_cst) != left;
}

/* Returns the look that was planned before. */
static uint64_t bring_look_forward(struct timers *timers, uint64_t time)
{
	uint64_t planned = atom_load(&timers->next_look, seq_cst);

	while (time < planned && !atom_cas(&timers->next_look, &planned, time, seq_cst, seq_cst))
		;
	return planned;
}

static uint64_t time_to_queue(const struct timers *timers, uint64_t due)
{
	return due == QUAY_FOREVER ? due : due - MIN(timers->head_start, due);
}

static void look_by(struct quay_pool *pool, uint64_t time)
{
	if (time < bring_look_forward(&pool->layer->timers, time))
		sched_ring_manager(&pool->sched);
}

void timers_add(struct quay_pool *pool, struct quay_task *task, uint32_t state)
{
	struct timers *timers = &pool->layer->timers;
	uint64_t due = record_of(task)->due;

	record_of(task)->in_line.next = NULL;
	inbox_push(&timers->inbox, &record_of(task)->in_line, false);
	task_unlock(task, in_phase(state, PHASE_TIMED));
	/* Pairs with timers_tend(): either it finds the task in the inbox, or we find its next look. */
	look_by(pool, time_to_queue(timers, due));
	atom_add(&timers->left, 1, release);
}

bool timers_repeat(struct quay_task *task, uint32_t state)
{
	struct record *record = record_of(task);
	uint64_t now = clock_now();

	if (!timers_enter(record->pool))
		return false;
	record->due = time_add(now - (now - record->due) % record->period, record->period);
	timers_add(record->pool, task, state);
	return true;
}

static void sort_inbox(struct timers *timers)
{
	struct link arrivals;

	list_init(&arrivals);
	inbox_gather(&timers->inbox, &arrivals);
	for (struct link *link; (link = list_take(&arrivals));)
		wheel_add(&timers->wheel, task_in_line(link));
}

static struct timers *lock_and_remove(struct quay_task *task)
{
	struct record *record = record_of(task);
	struct timers *timers = &record->pool->layer->timers;

	latch_lock(&timers->latch);
	while (!link_is_listed(&record->in_line))
		sort_inbox(timers);
	list_remove(&record->in_line);
	return timers;
}

void timers_withdraw(struct quay_task *task)
{
	latch_unlock(&lock_and_remove(task)->latch);
}

void timers_hasten(struct quay_task *task, uint32_t state)
{
	struct quay_pool *pool = record_of(task)->pool;
	/* The pool cannot finish stopping while we have the latch. */
	struct timers *timers = lock_and_remove(task);

	if (task_queue_timer(task, state) != 0) {
		list_append(&timers->wheel.due, &record_of(task)->in_line);
		task_unlock(task, state);
		look_by(pool, 0);
	}
	latch_unlock(&timers->latch);
}

/* Returns when to try again, if any is left. */
static uint64_t queue_due_tasks(struct timers *timers, uint64_t now)
{
	struct link *due = &timers->wheel.due, *link = due->next;

	for (int budget = TIMERS_PER_ROUND; link != due; budget--) {
		struct quay_task *task = task_in_line(link);
		struct link *next = link->next;
		uint32_t state;

		if (budget == 0)
			return now;
		if (task_try_lock(task, &state)) {
			list_remove(link);
			if (record_of(task)->due > now + timers->head_start)
				state |= STATE_CANCELLED; /* by a stop */
			else if (record_of(task)->due > now)
				state |= STATE_EARLY;
			if (task_queue_timer(task, state) != 0) {
				list_append(next, link);
				task_unlock(task, state);
				break;
			}
		} else if (phase_of(state) == PHASE_TIMED) {
			/* Its holder may be waiting for our latch. Only one still being added may be
			 * overtaken. */
			return now + LOCK_RETRY_TIME;
		}
		link = next;
	}
	return list_is_empty(due) ? QUAY_FOREVER : now + RETRY_TIME;
}

/* A cancel that is frozen with the latch may hold up timers, but not the manager's other duties. */
static bool try_lock_briefly(struct latch *latch)
{
	enum {
		TRIES = 64
	};

	for (int tries = 0; tries < TRIES; tries++, cpu_relax())
		if (latch_try_lock(latch))
			return true;
	return false;
}

uint64_t timers_tend(struct quay_pool *pool, uint64_t now, bool stopping)
{
	struct timers *timers = &pool->layer->timers;
	uint64_t next = atom_load(&timers->next_look, seq_cst);

	if (now < next && !stopping && inbox_is_empty(&timers->inbox))
		return next;

	bool more_may_come = stopping && calls_are_under_way(timers);
	if (!try_lock_briefly(&timers->latch))
		return now + RETRY_TIME;
	/* Pairs with look_by(): a task that we miss in the inbox brings this forward. */
	atom_store(&timers->next_look, QUAY_FOREVER, seq_cst);
	sort_inbox(timers);
	next = time_to_queue(timers, wheel_advance(&timers->wheel, now + timers->head_start));
	if (stopping) {
		wheel_flush(&timers->wheel);
		next = more_may_come ? now + RETRY_TIME : QUAY_FOREVER;
	}

	uint64_t retry = queue_due_tasks(timers, now);
	latch_unlock(&timers->latch);
	next = MIN(next, retry);
	bring_look_forward(timers, next);
	return next;
}
