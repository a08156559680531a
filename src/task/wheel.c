#include "task/wheel.h"

#include "os/clock.h"

/* Some tens of microseconds' worth. A level with more timers than this moves them down ahead of time. */
#define MOVES_PER_CALL 512

/* Buckets of lower levels are too narrow to be worth a wake-up. */
#define FIRST_EARLY_LEVEL 3

/* Between two shares of such moves, so that others get the lock and the CPU. */
#define EARLY_MOVE_PAUSE QUAY_US(50)

uint64_t timer_time(struct quay_task *task)
{
	uint64_t state = atom_load(&record_of(task)->state, seq_cst);
	uint64_t due = state & STATE_CANCELLED  ? 0
	               : state & STATE_FOLLOWER ? QUAY_FOREVER
	                                        : record_of(task)->due;

	return task->deadline ? MIN(due, time_add(task->deadline, 1)) : due;
}

/* Which of a level's buckets `time` falls in, counting from time 0. */
static uint64_t bucket_number(uint64_t time, unsigned level)
{
	return time >> level * WHEEL_LEVEL_BITS;
}

void wheel_init(struct wheel *wheel, uint64_t now)
{
	wheel->time = now;
	list_init(&wheel->due);
}

void wheel_add(struct wheel *wheel, struct quay_task *task)
{
	uint64_t time = timer_time(task);

	if (time <= wheel->time) {
		list_append(&wheel->due, &record_of(task)->in_line);
		return;
	}

	unsigned level = (63 - (unsigned)__builtin_clzll(time - wheel->time)) / WHEEL_LEVEL_BITS;
	if (level && bucket_number(time, level) - bucket_number(wheel->time, level) <= 1)
		level--;

	unsigned index = bucket_number(time, level) % WHEEL_BUCKETS;
	struct bucket *bucket = &wheel->buckets[level][index];
	uint64_t *occupied = &wheel->levels[level].occupied[index / 64];
	if (!(*occupied >> index % 64 & 1)) {
		*occupied |= UINT64_C(1) << index % 64;
		list_init(&bucket->tasks);
		bucket->added = 0;
	}
	bucket->earliest = list_is_empty(&bucket->tasks) ? time : MIN(bucket->earliest, time);
	bucket->added++;
	wheel->levels[level].added++;
	list_append(&bucket->tasks, &record_of(task)->in_line);
}

/* The first index that is occupied on a lap from `start`. There must be one. */
static unsigned first_occupied(const uint64_t occupied[2], unsigned start)
{
	unsigned half = start / 64;
	uint64_t ahead = occupied[half] >> start % 64;

	if (ahead)
		return start + (unsigned)__builtin_ctzll(ahead);
	half = occupied[!half] ? !half : half;
	return half * 64 + (unsigned)__builtin_ctzll(occupied[half]);
}

/* NULL if the level has no timer. */
static struct bucket *first_bucket(struct wheel *wheel, unsigned number)
{
	struct level *level = &wheel->levels[number];

	while (level->added) {
		unsigned index =
		        first_occupied(level->occupied, bucket_number(wheel->time, number) % WHEEL_BUCKETS);
		struct bucket *bucket = &wheel->buckets[number][index];

		if (!list_is_empty(&bucket->tasks))
			return bucket;
		level->occupied[index / 64] &= ~(UINT64_C(1) << index % 64);
		level->added -= bucket->added;
	}
	return NULL;
}

/* A bucket, and when to move its timers down. */
struct move {
	struct bucket *bucket;
	uint64_t time;
};

static void plan_moves(struct wheel *wheel, struct move *needed, struct move *early)
{
	*needed = *early = (struct move){ NULL, QUAY_FOREVER };
	for (unsigned level = 0; level < WHEEL_LEVELS; level++) {
		struct bucket *bucket = first_bucket(wheel, level);
		if (!bucket)
			continue;

		uint64_t width_before = (MAX(bucket_number(bucket->earliest, level), 1) - 1)
		                        << level * WHEEL_LEVEL_BITS;
		if (bucket->earliest < needed->time)
			*needed = (struct move){ bucket, bucket->earliest };
		if (level >= FIRST_EARLY_LEVEL && wheel->levels[level].added > MOVES_PER_CALL &&
		    width_before < early->time)
			*early = (struct move){ bucket, width_before };
	}
}

uint64_t wheel_advance(struct wheel *wheel, uint64_t now)
{
	struct move needed, early;

	for (int moves_left = MOVES_PER_CALL;;) {
		plan_moves(wheel, &needed, &early);
		wheel->time = MAX(wheel->time, MIN(needed.time, now));
		if (needed.time > now && early.time > now)
			return MIN(needed.time, early.time);
		if (!moves_left)
			return MIN(needed.time, now + EARLY_MOVE_PAUSE);

		struct bucket *bucket = needed.time <= now ? needed.bucket : early.bucket;
		for (struct quay_task *task; moves_left && (task = task_take_first(&bucket->tasks));
		     moves_left--)
			wheel_add(wheel, task);
	}
}

void wheel_flush(struct wheel *wheel)
{
	for (unsigned level = 0; level < WHEEL_LEVELS; level++)
		for (struct bucket *bucket; (bucket = first_bucket(wheel, level));)
			for (struct link *link; (link = list_take(&bucket->tasks));)
				list_append(&wheel->due, link);
}
