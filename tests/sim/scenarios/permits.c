/* Permits hold computations back, and never for good. */
#include "scenarios.h"

#include <sched.h>

#define COMPUTATIONS 12

static int computing, started;

static void compute_alone(struct rig *rig)
{
	(void)rig;
	/* Two workers may take the first permit at once, and one gives it back after a job. */
	sim_check(++computing == 1 || started < COMPUTATIONS / 2, "permits: %d jobs compute on one CPU",
	          computing);
	started++;
	for (int slice = 0; slice < 3; slice++) {
		sim_work(QUAY_US(700));
		sched_yield();
	}
	computing--;
}

/* However many threads are at hand, slow jobs are not taken for blocked ones. */
void scenario_computations(void)
{
	struct rig *rig = rig_draw(3, 4);

	computing = started = 0;
	rig->cpus = 1;
	rig->config.parallelism = QUAY_AUTO;
	rig->config.max_queued = 4000;
	sim_mount_proc();
	rig_start(rig);
	sim_set_calm(true);
	offer(rig, BY_BATCH, COMPUTATIONS, compute_alone);
	expect_jobs_to_end(rig);
	sim_set_calm(false);
	rig_finish(rig);
}

/* Well beyond the waves that four threads take. */
#define LONGEST_SPIN QUAY_SEC(20)
#define SPIN_SLICE QUAY_MS(20)

static void spin_for_the_others(struct rig *rig)
{
	sim_count_add(&rig->arrived, 1);
	for (uint64_t spun = 0; rig->arrived.value < rig->barrier_size; spun += SPIN_SLICE) {
		sim_check(spun < LONGEST_SPIN, "no stranding: a job waits behind %d that spin for it",
		          rig->arrived.value);
		sim_work(SPIN_SLICE);
		sched_yield();
	}
}

static void offer_spinners(struct rig *rig)
{
	for (int i = 0; i < rig->barrier_size; i++)
		offer(rig, BY_SUBMIT, 1, spin_for_the_others);
}

/* Loses its permit to a short job, goes on for minutes, and ends while the spinners wait. */
static void compute_for_long(struct rig *rig)
{
	offer(rig, BY_SUBMIT, 1, do_nothing);
	while (!rig->ended) {
		sim_work(SPIN_SLICE);
		sched_yield();
	}
	sim_work(10 * LONGEST_SPIN);
	offer_spinners(rig);
	sim_work(SPIN_SLICE);
	sched_yield();
}

/* Jobs that wait for each other without ever sleeping. */
void scenario_spinners(void)
{
	struct rig *rig = rig_draw(2, 4);
	bool follows_long_job = sim_one_in(2);

	rig->cpus = sim_between(1, 2);
	if (follows_long_job)
		rig->config.max_queued = 4000;
	rig->barrier_size = rig->config.max_threads;
	rig_start(rig);
	sim_set_calm(true);
	if (follows_long_job)
		offer(rig, BY_SUBMIT, 1, compute_for_long);
	else
		offer_spinners(rig);
	expect_jobs_to_end(rig);
	sim_set_calm(false);
	rig_finish(rig);
}

static void change_the_limit(void *arg)
{
	struct rig *rig = arg;
	struct quay_config config = rig->config;

	for (int changes = sim_between(1, 3); changes--;) {
		maybe_pause();
		config.parallelism = sim_one_in(3) ? QUAY_AUTO : sim_between(1, 5);
		sim_check(quay_pool_set_config(rig->pool, &config) == 0, "parallelism was not changed");
	}
}

/* The limit moves, by a setting and with the machine, under jobs that must all meet. */
void scenario_permits(void)
{
	struct rig *rig = rig_draw(2, 4);
	struct cast cast = { 0 };

	rig_start(rig);
	if (sim_one_in(2) && rig->config.idle != QUAY_IDLE_SPIN) {
		sim_set_cpus(sim_between(1, 4));
		sim_sleep(QUAY_SEC(1));
	}
	cast_add(&cast, 1, change_the_limit, rig);
	hold_barrier(rig);
	cast_join(&cast);
	rig_finish(rig);
}
