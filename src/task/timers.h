/*
 * A pool's timers. A follower is a timer too, which falls due when its group is empty.
 *
 *	schedule --> inbox --> wheel --> due --> ready list --> a worker, by the urgent queue, or a waiter
 *	                                   +---> a slot on its strand
 *
 * Scheduling takes no lock, and the rest takes one. To fire or to take a timer, the manager and workers do
 *not wait for it: they leave a note, and whoever unlocks sends for them.
 *
 * A timer never takes room. From when it leaves the wheel it is exempt work, for which a drain waits.
 */
#pragma once

#include "task/wheel.h"

#include <pthread.h>

struct timers {
	CACHE_ALIGNED struct inbox inbox;
	_Atomic uint64_t calls_ended;    /* of those that timers_enter() has counted */
	_Atomic uint64_t next_look;      /* the manager's */
	_Atomic uint32_t missed_cancels; /* of timers that were on their way to the inbox */
	uint64_t head_start;

	CACHE_ALIGNED pthread_mutex_t lock;
	_Atomic unsigned wanted; /* whom to send for at the next unlock */
	struct urgent_item item; /* stands for the ready list */
	bool item_is_out;
	struct link ready;
	uint64_t first_ready_deadline;
	struct link kept; /* followers that a stop has yet to decide on */
	struct wheel wheel;
};

/* `timers` must be zeroed. */
void timers_init(struct timers *timers, bool may_spin);

/* Counts a timer as pending, unless the pool is stopping. Then the pool lasts until timers_add() has
 * returned. */
bool timers_enter(struct quay_pool *pool, bool insider);

/* Takes a task whose `due` is set, and gives it `state`. */
void timers_add(struct quay_pool *pool, struct quay_task *task, uint64_t state);

/* Puts a periodic task back after a run. False if it is cancelled or the pool is stopping; the caller then
 * ends it. */
bool timers_repeat(struct quay_pool *pool, struct quay_task *task);

/* For a cancel of the flight that `state` names. True if the caller now holds the task, and must drop it. */
bool timers_withdraw(struct quay_pool *pool, struct quay_task *task, uint64_t state);

/* Has a withdrawn timer take a turn on its strand all the same, for the sake of its `done`. */
void timers_send_to_strand(struct quay_pool *pool, struct quay_task *task);

/* With the lock of the group that it follows: takes it off that list and makes it due, unless it is leaving.
 */
void timers_release_follower(struct quay_task *task);

/* For the worker that has taken the timers' urgent item. It may give NULL. */
struct quay_task *timers_take_next(struct quay_pool *pool);

/* For a waiter: takes `task`, or else one of `group`, if that is on the ready list. It does not wait for the
 * lock. */
struct quay_task *timers_take_awaited(struct quay_pool *pool, struct quay_task *task,
                                      const struct quay_group *group);

/* The manager's part, as layer_hooks::chore. It must drop the tasks that are added to `withdrawn`. */
uint64_t timers_tend(struct quay_pool *pool, uint64_t now, bool stopping, struct link *withdrawn);
