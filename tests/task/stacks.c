/* A chain of waits that is far deeper than one stack. */
#include <alloca.h>

#include "spy.h"

SUITE(stacks);

#define STACK_SIZE (256 << 10)
#define FRAME_SIZE 4096

static struct spy chain[600];
static bool by_group;

static void fork_next(struct quay_task *task)
{
	struct spy *spy = (struct spy *)task, *next = spy + 1;
	volatile char *ballast = alloca(FRAME_SIZE);

	ballast[0] = 1;
	spy_run(task);
	if (next == chain + COUNT_OF(chain))
		return;
	next->task.run = fork_next;
	if ((by_group && quay_group_create(&next->task.group)) ||
	    quay_task_submit(quay_current_pool(), &next->task))
		spy->status = -1;
	else
		spy->status = by_group ? call_group_wait(next->task.group) : call_task_wait(next);
	ballast[FRAME_SIZE - 1] = 1;
}

/* Returns how many of the waits were refused. */
static int run_chain(int max_threads)
{
	struct quay_config config = sized(1, max_threads);
	int refused = 0;

	config.stack_size = STACK_SIZE;

	struct quay_pool *pool = create(config);

	chain->task.run = fork_next;
	assert_ok(quay_task_submit(pool, &chain->task));
	drain(pool);
	destroy(pool);
	for (size_t i = 0; i < COUNT_OF(chain); i++) {
		assert_eq(chain[i].runs, 1);
		if (chain[i].status)
			assert_eq(chain[i].status, -EDEADLK);
		refused += chain[i].status != 0;
		assert_ok(quay_group_destroy(chain[i].task.group));
	}
	return refused;
}

Test(stacks, a_waiter_that_runs_short_leaves_the_task_to_another_thread)
{
	assert_eq(run_chain(100), 0);
}

Test(stacks, so_does_one_that_waits_for_a_group)
{
	by_group = true;
	assert_eq(run_chain(100), 0);
}

Test(stacks, so_does_a_new_worker_whose_creator_is_held_up)
{
	seam_delay_creators(QUAY_MS(5));
	assert_eq(run_chain(100), 0);
}

Test(stacks, with_no_other_thread_the_wait_is_refused_and_the_task_runs_later)
{
	assert_le(1, run_chain(1));
}

Test(stacks, so_is_a_wait_for_a_group)
{
	by_group = true;
	assert_le(1, run_chain(1));
}
