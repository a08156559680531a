/*
 * Pending timers, exact to the nanosecond, added and removed in constant time.
 *
 * A time is read as digits of six bits. A timer lies at the level of the highest digit in which it differs
 * from the wheel's own time, in the slot of that digit. When the wheel's time enters a slot, its timers move
 * down, until they match it and are due. Each slot knows its earliest timer, so nobody wakes just to move
 * them.
 */
#pragma once

#include "task/record.h"

#define WHEEL_DIGIT_BITS 6
#define WHEEL_SLOTS 64
#define WHEEL_LEVELS 11

struct wheel_slot {
	struct link tasks;
	uint64_t earliest; /* perhaps of a timer that has been removed */
};

struct wheel {
	uint64_t time;
	struct link due;                 /* in the order of their times */
	uint64_t occupied[WHEEL_LEVELS]; /* a slot without its bit is not even initialised */
	struct wheel_slot slots[WHEEL_LEVELS][WHEEL_SLOTS];
};

/* `wheel` must be zeroed. */
void wheel_init(struct wheel *wheel, uint64_t now);

/* list_remove() takes the task out again. */
void wheel_add(struct wheel *wheel, struct quay_task *task);

/* Moves to `due` what is due by `now`. Returns when the next may be, or QUAY_FOREVER. */
uint64_t wheel_advance(struct wheel *wheel, uint64_t now);

/* Moves the rest to `due` too. */
void wheel_flush(struct wheel *wheel);
