/* Endless submits and cancels while every worker is stuck: memory stays flat, and the rest keep their order.
 */
#include "spy.h"

SUITE(churn);

#define WINDOW 50
#define ROUNDS 6000
#define WARM_UP_ROUNDS 1000
#define ROUNDS_PER_SURVIVOR 20

/* A leak of each cancelled task's slot and entry would come to 15 MB. */
#define SLACK (3 << 20)

enum pattern {
	NEWEST_FIRST,
	OLDEST_FIRST,
	SLIDING, /* the oldest goes as each new one comes, so the newest is never dead */
	BY_GROUP,
};

struct plan {
	enum pattern pattern;
	bool has_survivors, on_strand, is_preallocated;
	int threads;
};

static struct gate gate;
static struct spy window[WINDOW], survivors[ROUNDS / ROUNDS_PER_SURVIVOR];

static void take_back(struct spy *spy)
{
	assert_ok(quay_task_cancel(&spy->task));
	assert_eq(task_status(&spy->task), -ECANCELED);
}

static void play_round(struct quay_pool *pool, struct plan plan, int round)
{
	for (int i = 0; i < WINDOW; i++) {
		if (plan.pattern == SLIDING && round)
			take_back(&window[i]);
		assert_ok(quay_task_submit(pool, waited(&window[i])));
		if (plan.has_survivors && round % ROUNDS_PER_SURVIVOR == 0 &&
		    i == round / ROUNDS_PER_SURVIVOR % WINDOW)
			assert_ok(quay_task_submit(pool, waited(&survivors[round / ROUNDS_PER_SURVIVOR])));
	}
	if (plan.pattern == BY_GROUP) {
		assert_ok(quay_group_cancel(window->task.group));
		assert_eq(group_status(window->task.group), -ECANCELED);
	} else if (plan.pattern != SLIDING || round == ROUNDS - 1) {
		for (int i = 0; i < WINDOW; i++)
			take_back(&window[plan.pattern == NEWEST_FIRST ? WINDOW - 1 - i : i]);
	}
}

static uint64_t allocations(void)
{
	return seam_calls(CALL_ALLOCATE) + seam_calls(CALL_MAP);
}

static void churn(struct plan plan)
{
	struct quay_config config = sized(1, 1);

	config.min_threads = config.max_threads = plan.threads ? plan.threads : 1;
	if (plan.is_preallocated)
		config.queue_capacity = config.max_queued = WINDOW + COUNT_OF(survivors);

	struct quay_pool *pool = held_pool(config, &gate);
	struct quay_strand *strand = plan.on_strand ? new_strand(pool) : NULL;
	struct quay_group *group = plan.pattern == BY_GROUP ? new_group() : NULL;
	size_t count = plan.has_survivors ? COUNT_OF(survivors) : 0, warm = 0;

	for (int i = 0; i < WINDOW; i++)
		window[i].task = (struct quay_task){ .group = group, .strand = strand };
	for (size_t i = 0; i < count; i++)
		survivors[i].task.strand = strand;
	assert_ok(quay_pool_attach(pool));
	await_all_asleep();

	uint64_t before = allocations();

	for (int round = 0; round < ROUNDS; round++) {
		if (round == WARM_UP_ROUNDS)
			warm = memory_in_use();
		play_round(pool, plan, round);
	}
	if (plan.is_preallocated)
		assert_eq(allocations(), before);
	/* A sweep may be overdue on a busy machine. */
	await(memory_in_use() < warm + SLACK);
	assert_eq(stats(pool).queued, count);
	assert_eq(stats(pool).cancelled, ROUNDS * WINDOW);

	gate_open(&gate);
	drain(pool);
	for (size_t i = 0; i < count; i++) {
		assert_eq(survivors[i].runs, 1);
		if (config.max_threads == 1 || strand)
			assert_eq(survivors[i].run_order, i);
	}
	for (int i = 0; i < WINDOW; i++)
		assert_eq(window[i].runs, 0);
	assert_ok(quay_strand_destroy(strand));
	assert_ok(quay_group_destroy(group));
	destroy(pool);
}

#define CHURN(name, ...)                             \
	Test(churn, name)                            \
	{                                            \
		churn((struct plan){ __VA_ARGS__ }); \
	}

CHURN(newest_first, .pattern = NEWEST_FIRST, .threads = 2)
CHURN(oldest_first, .pattern = OLDEST_FIRST, .threads = 2)
CHURN(by_group_with_survivors, .pattern = BY_GROUP, .has_survivors = true, .threads = 2)
CHURN(sliding_with_survivors, .pattern = SLIDING, .has_survivors = true, .threads = 2)
CHURN(newest_first_with_survivors_in_order, .pattern = NEWEST_FIRST, .has_survivors = true)
CHURN(oldest_first_with_survivors_in_order, .pattern = OLDEST_FIRST, .has_survivors = true)
CHURN(sliding_with_survivors_in_order, .pattern = SLIDING, .has_survivors = true)
CHURN(newest_first_on_a_strand, .pattern = NEWEST_FIRST, .on_strand = true, .threads = 2)
CHURN(sliding_with_survivors_on_a_strand, .pattern = SLIDING, .has_survivors = true, .on_strand = true,
      .threads = 2)
CHURN(a_preallocated_pool_allocates_nothing, .pattern = SLIDING, .has_survivors = true,
      .is_preallocated = true, .threads = 2)
CHURN(nor_does_one_of_a_single_thread, .pattern = OLDEST_FIRST, .has_survivors = true,
      .is_preallocated = true)
CHURN(nor_one_with_a_strand, .pattern = SLIDING, .has_survivors = true, .on_strand = true,
      .is_preallocated = true)

Test(churn, strands_that_come_and_go_are_freed)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);
	size_t before = memory_in_use();

	for (int round = 0; round < 200000; round++) {
		window->task.strand = new_strand(pool);
		assert_ok(quay_task_submit(pool, waited(window)));
		take_back(window);
		assert_ok(quay_strand_destroy(window->task.strand));
	}
	/* They would come to 40 MB. Some tens of thousands may be waiting for the next sweep. */
	await(memory_in_use() < before + 5 * SLACK);
	gate_open(&gate);
	destroy(pool);
}
