/* Parallel loops: from outside, from tasks and from each other, in pools that are full or stopping. */
#include "scenarios.h"
#include "team.h"

#include <pthread.h>

#define MAX_LOOPS 8
#define MAX_RANGES 128

static struct loop {
	struct rig *rig;
	const struct errand *task; /* that it runs in, or NULL */
	size_t count, grain, covered;
	int depth, running, range_count;
	bool is_over;
	char input; /* watched for races */
	struct range {
		size_t begin, end;
		char output; /* watched for races */
	} ranges[MAX_RANGES];
} loops[MAX_LOOPS];
static int loop_count;

static void run_loop(struct rig *rig, const struct errand *task, int depth);

static struct range *note_range(struct loop *loop, size_t begin, size_t end)
{
	struct range *range = &loop->ranges[loop->range_count];

	sim_check(!loop->is_over, "a loop's body ran after the loop had ended");
	sim_check(begin < end && end <= loop->count &&
	                  (end - begin >= loop->grain || end - begin == loop->count),
	          "a loop of %zu, with a grain of %zu, ran from %zu to %zu", loop->count, loop->grain, begin,
	          end);
	for (const struct range *other = loop->ranges; other < range; other++)
		sim_check(end <= other->begin || other->end <= begin,
		          "exactly once: a loop's ranges overlap");
	sim_check(++loop->range_count <= MAX_RANGES, "MAX_RANGES is too small");
	*range = (struct range){ begin, end, 0 };
	loop->covered += end - begin;
	return range;
}

static void end_range(void *loop)
{
	((struct loop *)loop)->running--;
}

static void do_range(struct loop *loop)
{
	int choice = sim_between(1, 24);

	if (choice <= 10)
		sim_work(sim_pick(100, QUAY_US(15), QUAY_US(300)));
	else if (choice <= 14)
		quay_sleep(sim_pick(QUAY_US(5), QUAY_US(700)));
	else if (choice <= 16 && loop->depth)
		run_loop(loop->rig, loop->task, loop->depth - 1);
	else if (choice == 17)
		pthread_exit(NULL);
	sim_check(!quay_interrupted() || loop->rig->may_be_aborting ||
	                  (loop->task && loop->task->may_be_cancelled),
	          "a loop's body was interrupted without cause");
}

static void body(size_t begin, size_t end, void *arg)
{
	struct loop *loop = arg;

	sim_note("runs loop %d from %zu to %zu", (int)(loop - loops), begin, end);
	sim_read(&loop->input);
	sim_write(&note_range(loop, begin, end)->output);
	loop->running++;
	pthread_cleanup_push(end_range, loop);
	do_range(loop);
	pthread_cleanup_pop(true);
}

/* Even a caller that exits in the body has waited for its helpers. */
static void end_loop(void *arg)
{
	struct loop *loop = arg;

	sim_check(!loop->running, "a loop ended while its body ran");
	loop->is_over = true;
	for (int i = 0; i < loop->range_count; i++)
		sim_read(&loop->ranges[i].output);
}

static void call_loop(struct loop *loop)
{
	pthread_cleanup_push(end_loop, loop);
	sim_check(quay_parallel_for(loop->rig->pool, loop->count, loop->grain, body, loop) == 0,
	          "a loop failed");
	pthread_cleanup_pop(true);
	sim_check(loop->covered == loop->count, "exactly once: a loop covered %zu of %zu", loop->covered,
	          loop->count);
}

static void run_loop(struct rig *rig, const struct errand *task, int depth)
{
	if (loop_count == MAX_LOOPS)
		return;

	struct loop *loop = &loops[loop_count++];
	*loop = (struct loop){ .rig = rig, .task = task, .depth = depth };
	loop->count = sim_pick(0, 1, 2, 3, 5, 9, SIZE_MAX);
	loop->grain = loop->count == SIZE_MAX ? sim_pick(SIZE_MAX / 7, SIZE_MAX / 2 + 1, SIZE_MAX)
	                                      : sim_pick(0, 1, 2);
	sim_write(&loop->input);
	call_loop(loop);
}

static void loop_in_task(struct errand *errand)
{
	run_loop(errand->rig, errand, 1);
}

static void loop_outside(void *rig)
{
	maybe_pause();
	run_loop(rig, NULL, 1);
}

void scenario_loops(void)
{
	struct rig *rig = rig_draw(1, 4);
	struct cast cast = { 0 };

	loop_count = 0;
	rig->config.max_queued = sim_pick(0, 1, 16, 4000);
	rig->config.parallelism = sim_between(2, 4);
	form_team(rig, false);
	block_workers(rig, sim_one_in(6) ? rig->config.max_threads : 0);
	cast_add(&cast, sim_between(0, 2), loop_outside, rig);
	/* A loop does not depend on the pool. */
	if (rig->arrived.value)
		cast_join(&cast);
	sim_count_add(&rig->gate, 1);
	cast_add(&cast, sim_one_in(4), act_as_stopper, rig);
	for (int count = sim_between(1, 2); count--;) {
		errand_submit(errand_draw(rig, &team, loop_in_task));
		maybe_pause();
		meddle();
	}
	cast_join(&cast);
	finish_team(rig);
}
