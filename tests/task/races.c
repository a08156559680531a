/*
 * Cancel against run, wait against finish, and stop against each, for tasks of every kind at once. Each is
 * freed the moment that it comes back, so a sanitizer sees any later touch.
 */
#include <stdlib.h>

#include "spy.h"

SUITE(races);

#define RACERS 3
#define STRANDS 2

struct runner {
	struct quay_task task;
	atomic_int holders; /* the pool, and a racer that may yet cancel it */
	atomic_bool must_not_run;
	bool is_periodic;
	int runs;
};

static struct quay_pool *pool;
static struct quay_port *port;
static struct quay_strand *strands[STRANDS];
static int turns_taken[STRANDS]; /* only its strand protects each */
static atomic_int accepted, came_back, runs, faults, ending;

static void run(struct quay_task *task)
{
	struct runner *runner = (struct runner *)task;

	runner->runs++;
	runs++;
	for (int i = 0; i < STRANDS; i++)
		if (task->strand == strands[i])
			turns_taken[i]++;
}

static void let_go(struct runner *runner)
{
	if (--runner->holders > 0)
		return;
	faults += runner->must_not_run && runner->runs;
	free(runner);
}

static void check_status(const struct runner *runner, int status)
{
	faults += runner->is_periodic ? status == 0 : runner->runs != (status == 0);
	came_back++;
}

static void take_back(struct quay_task *task, int status)
{
	check_status((struct runner *)task, status);
	let_go((struct runner *)task);
}

static struct runner *launch(uint64_t *seed, struct quay_group *group, bool will_hold)
{
	struct runner *runner = calloc(1, sizeof(*runner));
	struct quay_task *task = &runner->task;
	uint32_t kind = random_below(seed, 8);

	runner->holders = 1 + will_hold;
	runner->is_periodic = kind == 0 && will_hold;
	*task = (struct quay_task){
		.run = run,
		.done = !will_hold || random_below(seed, 2) ? take_back : NULL,
		.group = random_below(seed, 2) ? group : NULL,
		.strand = random_below(seed, 3) ? NULL : strands[random_below(seed, STRANDS)],
		.port = random_below(seed, 4) ? NULL : port,
		.deadline = random_below(seed, 8) ? 0 : quay_now() + random_below(seed, QUAY_US(20)),
	};

	int error = kind < 2 ? quay_task_schedule(pool, task, random_below(seed, QUAY_US(50)),
	                                          runner->is_periodic)
	                     : quay_task_submit(pool, task);
	accepted += !error;
	if (!error)
		return runner;
	faults += error != -EAGAIN && error != -ESHUTDOWN;
	free(runner);
	return NULL;
}

static void cancel_or_wait(uint64_t *seed, struct runner *runner)
{
	int status;

	if (runner->is_periodic)
		quay_task_cancel(&runner->task);
	else if (random_below(seed, 2))
		runner->must_not_run = quay_task_cancel(&runner->task) == 0;

	/* A wait with a timeout runs nothing, so on a pool with no thread free only a cancel ends it. */
	while (!runner->task.done) {
		if (quay_task_wait(&runner->task, QUAY_MS(1), &status) == 0) {
			check_status(runner, status);
			runner->holders--;
			break;
		}
		quay_task_cancel(&runner->task);
	}
	let_go(runner);
}

static int race_one_group(void *seed)
{
	struct quay_group *group;
	struct runner *held[4];

	if (quay_group_create(&group))
		return -1;
	for (size_t i = 0; i < COUNT_OF(held); i++) {
		launch(seed, quay_current_pool() ? NULL : group, false);
		held[i] = launch(seed, quay_current_pool() ? NULL : group, true);
	}
	if (random_below(seed, 4) == 0)
		quay_group_cancel(group);
	for (size_t i = 0; i < COUNT_OF(held); i++)
		if (held[i])
			cancel_or_wait(seed, held[i]);
	return quay_group_wait(group, PATIENCE, NULL) | quay_group_destroy(group);
}

static void race_in_a_job(void *seed)
{
	uint64_t own_seed = (uintptr_t)seed;

	for (int i = 0; i < 3; i++)
		faults += race_one_group(&own_seed) != 0;
}

static int race(void *first_seed)
{
	uint64_t seed = (uintptr_t)first_seed;
	int error = 0;

	while (!error && !ending) {
		error = race_one_group(&seed);
		if (random_below(&seed, 8) == 0)
			faults += quay_submit(pool, race_in_a_job, (void *)(uintptr_t)seed) == -EINVAL;
	}
	return error;
}

static int dispatch(void *unused)
{
	(void)unused;
	while (ending < 2)
		if (is_readable(port, QUAY_MS(1)))
			quay_port_dispatch(port);
	return 0;
}

static void check_dropped_job(struct quay_job job, void *user)
{
	(void)user;
	faults += job.fn != race_in_a_job;
}

static void race_through_lives(struct quay_config config, int (*end)(void *pool))
{
	uint64_t seed = setting("QUAY_SEED", 1);
	int lives = (int)setting("QUAY_LIVES", 5);
	struct errand racers[RACERS], loop;

	pool = create(config);
	port = new_port();
	for (int i = 0; i < STRANDS; i++)
		strands[i] = new_strand(pool);
	errand_start(&loop, dispatch, NULL);
	for (int life = 0; life < lives; life++) {
		int goal = accepted + 1500;

		assert_ok(quay_pool_start(pool));
		ending = 0;
		for (int i = 0; i < RACERS; i++)
			errand_start(&racers[i], race, (void *)(uintptr_t)random_below(&seed, UINT32_MAX));
		await(accepted > goal);
		assert_ok(end(pool));
		ending = 1;
		for (int i = 0; i < RACERS; i++)
			assert_ok(errand_join(&racers[i]));
		await_eq(came_back, accepted);
	}
	ending = 2;
	errand_join(&loop);
	assert_eq(faults, 0);
	assert_eq(stats(pool).submitted, stats(pool).completed + stats(pool).cancelled);
	assert_le(runs, stats(pool).completed);
	assert_le(1, turns_taken[0]);
	destroy(pool);
	assert_ok(quay_port_destroy(port));
	for (int i = 0; i < STRANDS; i++)
		assert_ok(quay_strand_destroy(strands[i]));
}

Test(races, with_stop)
{
	race_through_lives(sized(0, 4), call_stop);
}

Test(races, with_abort)
{
	race_through_lives(sized(2, 2), call_abort);
}

Test(races, with_an_abort_that_empties_the_queue)
{
	struct quay_config config = sized(2, 8);

	config.on_cancel = check_dropped_job;
	config.record_latency = true;
	race_through_lives(config, call_abort);
}

Test(races, on_one_thread)
{
	race_through_lives(sized(1, 1), call_stop);
}

Test(races, at_the_bound)
{
	struct quay_config config = sized(3, 3);

	config.max_queued = 12;
	race_through_lives(config, call_stop);
}

static void cancel_other(struct quay_task *task)
{
	quay_task_cancel(task->user);
}

static int destroy_when_back(void *task)
{
	return call_task_wait(task) | quay_pool_destroy(((struct quay_task *)task)->user);
}

Test(races, a_pool_may_go_while_the_submit_of_its_last_task_returns)
{
	for (int round = 0; round < 30; round++) {
		static struct spy first, last;
		struct quay_pool *brief = first.task.user = create(sized(1, 1));
		struct errand destroyer;

		/* The second task ends the first one's wait. */
		assert_ok(quay_task_schedule(brief, waited(&first), AN_HOUR, 0));
		errand_start(&destroyer, destroy_when_back, &first.task);
		last.task = (struct quay_task){ .run = cancel_other, .user = &first.task };
		assert_ok(round % 2 ? quay_task_submit(brief, &last.task)
		                    : quay_task_schedule(brief, &last.task, 0, 0));
		assert_eq(errand_join(&destroyer), -ECANCELED);
	}
}
