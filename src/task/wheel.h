/*
 * Pending timers, exact to the nanosecond, added and removed in constant time.
 *
 * A bucket of each level is 64 times as wide as one of the level below, and a level reaches over two buckets
 * of the level above. So a bucket's timers can move down a whole width before the first is due, a few at a
 * time. Where there are few, they stay until then, and nobody wakes just to move them.
 */
#pragma once

#include "task/record.h"

#define WHEEL_LEVEL_BITS 6
#define WHEEL_BUCKETS 128
#define WHEEL_LEVELS 11

struct bucket {
	struct link tasks;
	uint64_t earliest; /* perhaps of a timer that has been removed */
	uint64_t added;
};

struct level {
	uint64_t occupied[WHEEL_BUCKETS / 64]; /* a bucket without its bit is not even initialised */
	uint64_t added;                        /* to the buckets that are occupied */
};

struct wheel {
	uint64_t time;   /* no later than any bucket's earliest */
	struct link due; /* in the order of their times */
	struct level levels[WHEEL_LEVELS];
	struct bucket buckets[WHEEL_LEVELS][WHEEL_BUCKETS];
};

/* When a timer needs attention: it is due, past its deadline or cancelled. */
uint64_t timer_time(struct quay_task *task);

/* `wheel` must be zeroed. */
void wheel_init(struct wheel *wheel, uint64_t now);

/* list_remove() takes the task out again. */
void wheel_add(struct wheel *wheel, struct quay_task *task);

/* Does a bounded share of moving to `due` what is due by `now`. Returns when to call it again. */
uint64_t wheel_advance(struct wheel *wheel, uint64_t now);

/* Moves the rest to `due` too. */
void wheel_flush(struct wheel *wheel);
