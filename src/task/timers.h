/*
 * A pool's timers. Scheduling adds to an inbox without a lock; the manager sorts that into the wheel, and
 * queues each task when it is due. Until then a timer has no admission, so neither the bound nor a drain
 * knows of it.
 */
#pragma once

#include "task/wheel.h"

struct timers {
	CACHE_ALIGNED struct inbox inbox;
	_Atomic uint64_t entered, left; /* calls that may add to the inbox */
	_Atomic uint64_t next_look;     /* the manager's */
	uint64_t head_start;
	CACHE_ALIGNED struct latch latch;
	struct wheel wheel;
};

/* `timers` must be zeroed. */
void timers_init(struct timers *timers, bool may_spin);

/* False if the pool is not running. Otherwise it cannot finish stopping before timers_add(). */
bool timers_enter(struct quay_pool *pool);

/* Takes a locked task whose `due` is set, and unlocks it. */
void timers_add(struct quay_pool *pool, struct quay_task *task, uint32_t state);

/* Both, for a periodic task that has run. False leaves it locked. */
bool timers_repeat(struct quay_task *task, uint32_t state);

/* Takes out a locked task that is timed, for the caller to end. */
void timers_withdraw(struct quay_task *task);

/* Makes such a task due now, and unlocks it. */
void timers_hasten(struct quay_task *task, uint32_t state);

/* The manager's part; as layer_hooks::chore. */
uint64_t timers_tend(struct quay_pool *pool, uint64_t now, bool stopping);
