/* The timer wheel against a sorted array, on a clock that the test moves. QUAY_SEED picks the cases. */
#include "task/wheel.h"

#include <stdlib.h>

#include "check.h"

SUITE(wheel);

#define TIMERS 3000

static struct wheel wheel;
static struct quay_task tasks[TIMERS];
static bool is_pending[TIMERS];
static uint64_t seed, now;

/* Of any magnitude up to 2^bits, and often at the edge of a bucket. */
static uint64_t random_time_after(uint64_t start, unsigned bits)
{
	uint64_t span = (uint64_t)random_below(&seed, UINT32_MAX) << 32;

	span = (span | random_below(&seed, UINT32_MAX)) >> (63 - random_below(&seed, bits));

	uint64_t time = span > QUAY_FOREVER - start ? QUAY_FOREVER : start + span;
	uint64_t edge =
	        (time & UINT64_MAX << WHEEL_LEVEL_BITS * random_below(&seed, 6)) - random_below(&seed, 2);

	return random_below(&seed, 4) == 0 && edge > start && edge <= time ? edge : time;
}

static void add_or_remove(size_t index, uint64_t time)
{
	if (is_pending[index]) {
		list_remove(&record_of(&tasks[index])->in_line);
	} else {
		record_of(&tasks[index])->due = time;
		wheel_add(&wheel, &tasks[index]);
	}
	is_pending[index] = !is_pending[index];
}

static int compare_times(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static struct quay_task *take_due(void)
{
	struct quay_task *task = task_take_first(&wheel.due);

	if (task) {
		assert_eq(is_pending[task - tasks], true);
		is_pending[task - tasks] = false;
	}
	return task;
}

/* Exactly those that are due must come out, in order. Returns when the wheel wants its next call. */
static uint64_t advance_and_check(void)
{
	static uint64_t expected[TIMERS];
	uint64_t next, first_later = QUAY_FOREVER;
	size_t count = 0;

	for (size_t i = 0; i < TIMERS; i++) {
		uint64_t due = record_of(&tasks[i])->due;

		if (is_pending[i] && due <= now)
			expected[count++] = due;
		else if (is_pending[i] && due < first_later)
			first_later = due;
	}
	qsort(expected, count, sizeof(*expected), compare_times);
	for (int calls = 0; (next = wheel_advance(&wheel, now)) <= now; calls++)
		assert_le(calls, TIMERS);
	for (size_t i = 0; i < count; i++) {
		struct quay_task *task = take_due();

		assert_eq(task != NULL, true);
		assert_eq(record_of(task)->due, expected[i]);
	}
	assert_eq(list_is_empty(&wheel.due), true);
	assert_eq(next <= first_later, true);
	return next;
}

/* Crowds put so many timers in one level that it moves them down early, and in several calls. */
static void play(uint64_t start, unsigned delay_bits, unsigned step_bits, bool has_crowds)
{
	wheel = (struct wheel){ 0 };
	wheel_init(&wheel, now = start);
	for (int step = 0; step < 300; step++) {
		bool is_crowd = has_crowds && step % 60 == 0;
		uint64_t from = is_crowd ? random_time_after(now + (1 << 22), step_bits) : now + 1;

		for (uint32_t left = is_crowd ? TIMERS : random_below(&seed, 20); left; left--)
			add_or_remove(random_below(&seed, TIMERS), random_time_after(from, delay_bits));

		uint64_t next = advance_and_check(), leap = random_time_after(now, step_bits);

		now = random_below(&seed, 2) && next < leap ? next : leap;
		advance_and_check();
	}
	wheel_flush(&wheel);
	while (take_due())
		continue;
	for (size_t i = 0; i < TIMERS; i++)
		assert_eq(is_pending[i], false);
}

static void play_from_several_starts(bool has_crowds)
{
	static const uint64_t starts[] = { 0, (UINT64_C(1) << 36) - 5000, (UINT64_C(1) << 60) - 1 };
	static const unsigned bits[][2] = { { 8, 6 }, { 16, 14 }, { 26, 24 }, { 40, 38 }, { 64, 54 } };

	seed = setting("QUAY_SEED", 1);
	for (size_t start = 0; start < COUNT_OF(starts); start++)
		for (size_t i = 0; i < COUNT_OF(bits); i++)
			play(starts[start], bits[i][0], bits[i][1], has_crowds);
}

Test(wheel, gives_what_is_due_in_order_and_never_sleeps_past_a_timer)
{
	play_from_several_starts(false);
}

Test(wheel, also_with_crowds)
{
	play_from_several_starts(true);
}

Test(wheel, one_call_does_a_bounded_share)
{
	size_t moved = 0;

	wheel_init(&wheel, 0);
	for (size_t i = 0; i < TIMERS; i++)
		add_or_remove(i, QUAY_SEC(1));
	assert_le(wheel_advance(&wheel, QUAY_SEC(2)), QUAY_SEC(2));
	while (take_due())
		moved++;
	assert_le(moved, TIMERS / 2);
}

Test(wheel, a_crowd_moves_down_ahead_of_time_and_costs_few_wake_ups)
{
	const uint64_t first = QUAY_SEC(100);
	int calls = 0;

	wheel_init(&wheel, 0);
	for (size_t i = TIMERS; i-- > 0;)
		add_or_remove(i, first + QUAY_US(100) * i);
	while ((now = wheel_advance(&wheel, now)) < first)
		assert_le(calls++, 100);
	wheel_advance(&wheel, first);
	assert_eq(take_due() == &tasks[0], true);
}
