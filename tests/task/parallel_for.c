/* quay_parallel_for(). */
#include <stdlib.h>
#include <unistd.h>

#include "spy.h"

SUITE(parallel_for);

static struct gate gate;

static struct range {
	size_t begin, end;
	int tid;
} ranges[1 << 16];
static atomic_size_t range_count;

static void note_range(size_t begin, size_t end, void *unused)
{
	(void)unused;
	ranges[range_count++ % COUNT_OF(ranges)] = (struct range){ begin, end, gettid() };
}

static int compare_ranges(const void *a, const void *b)
{
	size_t first = ((const struct range *)a)->begin, second = ((const struct range *)b)->begin;

	return (first > second) - (first < second);
}

static void assert_covered(struct quay_pool *pool, size_t count, size_t grain)
{
	size_t covered = 0;

	range_count = 0;
	assert_ok(quay_parallel_for(pool, count, grain, note_range, NULL));
	assert_le(range_count, COUNT_OF(ranges));
	qsort(ranges, range_count, sizeof(*ranges), compare_ranges);
	for (struct range *range = ranges; range < ranges + range_count; covered = range++->end)
		if (range->begin != covered || range->end <= range->begin ||
		    range->end - range->begin < (grain < count ? grain : count))
			cr_assert_fail("%zu to %zu after %zu, of %zu by %zu", range->begin, range->end,
			               covered, count, grain);
	assert_eq(covered, count);
}

Test(parallel_for, ranges_cover_any_count_once_and_keep_to_the_grain)
{
	static const size_t sizes[] = {
		0, 1, 2, 3, 7, 64, 1000, 100003, SIZE_MAX / 2, SIZE_MAX / 2 + 1, SIZE_MAX - 1, SIZE_MAX
	};

	for (int threads = 1; threads <= 7; threads += 3) {
		struct quay_pool *pool = create(limited(threads, threads, threads));

		for (size_t count = 0; count < COUNT_OF(sizes); count++)
			for (size_t grain = 0; grain < COUNT_OF(sizes); grain++)
				assert_covered(pool, sizes[count], sizes[grain]);
		destroy(pool);
	}
}

static atomic_int finished;

static void meet_and_finish(size_t begin, size_t end, void *meeting)
{
	meet(meeting);
	if (quay_current_pool())
		nap(QUAY_MS(2));
	finished += (int)(end - begin);
}

Test(parallel_for, the_caller_and_the_pool_work_at_once_and_it_returns_after_them_all)
{
	struct quay_pool *pool = create(limited(0, 4, 4));
	struct meeting meeting = { .parties = 4 };

	assert_ok(quay_parallel_for(pool, 4, 1, meet_and_finish, &meeting));
	assert_eq(finished, 4);
	destroy(pool);
}

static void assert_caller_does_all(struct quay_pool *pool)
{
	assert_covered(pool, 1000, 1);
	for (size_t i = 0; i < range_count; i++)
		assert_eq(ranges[i].tid, gettid());
	assert_eq(stats(pool).queued, 0);
}

Test(parallel_for, a_pool_that_is_stuck_full_or_stopped_leaves_it_all_to_the_caller)
{
	for (size_t room = 0; room < 3; room++) {
		struct gate held = { 0 };
		struct quay_config config = limited(4, 4, 4);

		config.max_queued = room;

		struct quay_pool *pool = held_pool(config, &held);

		assert_caller_does_all(pool);
		assert_eq(free_room(pool), room);
		assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
		assert_caller_does_all(pool);
		gate_open(&held);
		assert_ok(call_join(pool));
		assert_caller_does_all(pool);
		destroy(pool);
	}
}

Test(parallel_for, it_needs_no_memory)
{
	struct quay_pool *pool = create(limited(2, 2, 2));

	seam_intercept(refuse_memory);
	range_count = 0;

	int result = quay_parallel_for(pool, 100, 50, note_range, NULL);

	seam_intercept(NULL);
	assert_ok(result);
	assert_eq(range_count, 2);
	destroy(pool);
}

#define SIDE 12

static struct quay_pool *nest_pool;
static unsigned char visits[SIDE * SIDE * SIDE];

struct nest {
	size_t index;
	int depth;
};

static void visit(size_t begin, size_t end, void *arg)
{
	const struct nest *outer = arg;

	for (size_t i = begin; i < end; i++) {
		struct nest inner = { outer->index * SIDE + i, outer->depth + 1 };

		if (inner.depth == 3)
			visits[inner.index]++;
		else
			quay_parallel_for(nest_pool, SIDE, 0, visit, &inner);
	}
}

static int visit_all(void *unused)
{
	(void)unused;
	return quay_parallel_for(nest_pool, SIDE, 0, visit, &(struct nest){ 0 });
}

Test(parallel_for, it_nests_from_outside_and_in_a_job_on_any_pool)
{
	int passes = 0;

	for (int kind = 0; kind < 4; kind++) {
		struct quay_config config = kind & 1 ? limited(4, 4, 4) : limited(1, 1, 4);

		config.max_queued = kind & 2 ? 1 : 1000;
		nest_pool = create(config);
		for (int round = 0; round < 10; round++, passes += 2) {
			assert_ok(visit_all(NULL));
			drain(nest_pool);
			assert_ok(in_job(nest_pool, visit_all, NULL));
		}
		destroy(nest_pool);
		for (size_t i = 0; i < COUNT_OF(visits); i++)
			assert_eq(visits[i], passes);
	}
}

static void finish_after_gate(size_t begin, size_t end, void *unused)
{
	(void)unused;
	gate_wait(&gate);
	finished += (int)(end - begin);
}

static int loop_at_gate(void *pool)
{
	return quay_parallel_for(pool, 1000, 1, finish_after_gate, NULL);
}

Test(parallel_for, an_abort_skips_no_range)
{
	struct quay_pool *pool = create(limited(2, 2, 2));
	struct errand caller;

	errand_start(&caller, loop_at_gate, pool);
	await(gate_arrived(&gate) >= 2);
	assert_eq(quay_pool_abort(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(errand_join(&caller));
	assert_eq(finished, 1000);
	destroy(pool);
}

Test(parallel_for, bad_input_is_refused)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_eq(quay_parallel_for(NULL, 1, 0, note_range, NULL), -EINVAL);
	assert_eq(quay_parallel_for(NULL, 0, 0, note_range, NULL), -EINVAL);
	assert_eq(quay_parallel_for(pool, 1, 0, NULL, NULL), -EINVAL);
	assert_eq(quay_parallel_for(pool, 0, 0, NULL, NULL), -EINVAL);
	assert_eq(range_count, 0);
	destroy(pool);
}
