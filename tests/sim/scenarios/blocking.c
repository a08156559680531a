/* No job waits behind one that is blocked, or behind a thread that is frozen. */
#include "scenarios.h"

#include <sys/param.h>

/* Jobs for the barrier that nobody has undertaken to submit yet. */
static int guests_left;

static void invite(struct rig *rig);

static void invite_and_meet(struct rig *rig)
{
	invite(rig);
	meet(rig);
}

static void invite(struct rig *rig)
{
	if (!guests_left)
		return;

	int count = sim_one_in(4) ? sim_between(1, guests_left) : 1;
	job_body body = sim_one_in(3) ? invite_and_meet : meet;
	enum way way = count > 1 ? BY_BATCH : sim_one_in(5) ? BY_TRY : BY_SUBMIT;

	guests_left -= count;
	if (offer(rig, way, count, body))
		while (count--)
			offer(rig, BY_WAITING, 1, body);
}

static void act_as_host(void *rig)
{
	while (guests_left) {
		maybe_pause();
		if (sim_one_in(3))
			offer(rig, BY_SUBMIT, 1, do_nothing);
		invite(rig);
	}
}

static void plan_barrier(struct rig *rig)
{
	guests_left = rig->barrier_size = rig_unleased(rig);
	rig->arrived.value = 0;
}

static void expect_barrier_to_open(struct rig *rig)
{
	sim_check(sim_count_reaches(&rig->arrived, rig->barrier_size, rig_patience(rig)),
	          "no stranding: %d of %d jobs have reached the barrier", rig->arrived.value,
	          rig->barrier_size);
}

void hold_barrier(struct rig *rig)
{
	struct cast cast = { 0 };

	plan_barrier(rig);
	cast_add(&cast, sim_between(1, 2), act_as_host, rig);
	cast_join(&cast);
	expect_barrier_to_open(rig);
}

void scenario_barrier(void)
{
	struct rig *rig = rig_draw(2, 4);

	rig_start(rig);
	hold_barrier(rig);
	if (sim_one_in(3)) {
		expect_jobs_to_end(rig);
		hold_barrier(rig);
	}
	rig_finish(rig);
}

static struct sim_count cue;

static void give_cue(struct rig *rig)
{
	(void)rig;
	sim_count_add(&cue, 1);
}

/* Jobs join a listing that a worker is already in, which wakes nobody, while the manager takes its census. */
void scenario_latecomers(void)
{
	struct rig *rig = rig_draw(2, 3);

	cue.value = 0;
	rig->config.min_threads = 1;
	rig->config.max_queued = 4000;
	rig_start(rig);
	plan_barrier(rig);
	offer(rig, BY_BATCH, sim_between(1, 2), give_cue);
	offer(rig, BY_SUBMIT, 1, meet);
	sim_count_reaches(&cue, 1, SIM_FOREVER);
	while (--guests_left) {
		if (sim_one_in(2))
			sim_sleep(sim_pick(100, QUAY_US(2), QUAY_US(10)));
		offer(rig, BY_SUBMIT, 1, meet);
	}
	expect_barrier_to_open(rig);
	rig_finish(rig);
}

static void work_a_little(struct rig *rig)
{
	(void)rig;
	sim_work(sim_pick(200, QUAY_US(12)));
}

struct rig *start_busy_rig(void)
{
	struct rig *rig = rig_draw(2, 4);

	rig->cpus = sim_between(1, 2);
	rig->config.max_queued = 4000;
	rig_start(rig);
	offer(rig, BY_BATCH, sim_between(2, 10) * rig->cpus, work_a_little);
	if (sim_one_in(2))
		sim_sleep((uint64_t)sim_between(1000, 200000));
	return rig;
}

static void misbehave(struct rig *rig)
{
	if (sim_one_in(3))
		sim_sleep((uint64_t)sim_between(400000, 1600000));
	else if (sim_one_in(2))
		for (int slices = sim_between(4, 16); slices--;)
			sim_work(QUAY_US(100));
	else
		do_anything(rig);
}

/* Workers go through a run of short jobs, for which nobody else is woken, and some among them block. */
void scenario_streak(void)
{
	struct rig *rig = start_busy_rig();

	plan_barrier(rig);
	while (guests_left) {
		offer(rig, BY_BATCH, sim_between(1, 6), do_nothing);
		if (sim_one_in(2))
			offer(rig, BY_SUBMIT, 1, misbehave);
		invite(rig);
	}
	if (sim_one_in(2))
		offer(rig, BY_BATCH, sim_between(1, 6), do_nothing);
	if (sim_one_in(6)) {
		maybe_pause();
		rig->may_be_stopping = rig->may_be_aborting = true;
		quay_pool_abort(rig->pool, 0);
		sim_count_add(&rig->arrived, rig->barrier_size);
		rig_destroy(rig);
		return;
	}
	expect_barrier_to_open(rig);
	rig_finish(rig);
}

static void try_a_few(void *rig)
{
	for (int tries = sim_between(1, 2); tries--;)
		offer(rig, sim_one_in(4) ? BY_SUBMIT : BY_TRY, 1, do_nothing);
	/* The drain must not be rescued by what this thread does on its way out. */
	sim_count_reaches(&((struct rig *)rig)->gate, 1, SIM_FOREVER);
}

/* A call that loses a race for a worker takes its admission back, which a drain may be waiting for. */
void scenario_drain(void)
{
	struct rig *rig = rig_draw(1, 2);
	struct cast cast = { 0 };

	rig->config.min_threads = 1;
	rig_start(rig);
	cast_add(&cast, 3, try_a_few, rig);
	for (int drains = 0; drains < 2; drains++) {
		sim_sleep((uint64_t)sim_between(1, 1500));

		uint64_t began = rig->clock;
		sim_check(quay_pool_drain(rig->pool, QUAY_FOREVER) == 0, "a drain failed");
		for (const struct job *job = rig->jobs; job < rig->jobs + rig->offered; job++)
			sim_check(!job->accepted_at || job->accepted_at > began || job->state == ENDED,
			          "a drain returned before an earlier job had ended");
	}
	sim_count_add(&rig->gate, 1);
	cast_join(&cast);
	rig_finish(rig);
}

static void try_once(void *rig)
{
	offer(rig, BY_TRY, 1, wait_at_gate);
}

/* A try that is accepted starts, and a pool at rest has its reserve ready. */
void scenario_tries(void)
{
	struct rig *rig = rig_draw(2, 4);
	struct cast cast = { 0 };

	rig->config.reserved_threads = sim_between(1, rig->config.max_threads - 1);
	rig_start(rig);
	cast_add(&cast, sim_between(1, 3), try_once, rig);
	cast_join(&cast);
	sim_check(sim_count_reaches(&rig->arrived, rig->accepted, 0), "an accepted try had to wait");
	while (rig->accepted < rig->config.max_threads) {
		sim_settle(PATIENCE);
		sim_check(offer(rig, BY_TRY, 1, wait_at_gate) == 0, "the reserve was not refilled");
	}
	sim_count_add(&rig->gate, 1);
	rig_finish(rig);
}

/* ---- One thread frozen at any step ---- */

/* A worker that gets no CPU loses its permit as a long computation does, after 250 ms at most. */
#define FREEZE_PATIENCE QUAY_MS(300)

static struct sim_count submitters_done, thawed;

static void anchor(struct rig *rig)
{
	sim_never_freeze_me();
	wait_at_gate(rig);
}

static void submit_without_waiting(void *rig)
{
	for (int offers = sim_between(1, 4); offers--;) {
		enum way way = (enum way)sim_pick(BY_SUBMIT, BY_SUBMIT, BY_BATCH, BY_TRY);

		maybe_pause();
		offer(rig, way, way == BY_BATCH ? 2 : 1, do_nothing);
	}
	sim_count_add(&submitters_done, 1);
	/* If it ended, another submitter could adopt its batch. */
	sim_count_reaches(&thawed, 1, SIM_FOREVER);
}

static void expect_one_batch_withheld_at_most(const struct rig *rig)
{
	const struct job *withheld = NULL;

	for (const struct job *job = rig->jobs; job < rig->jobs + rig->offered; job++) {
		if (job->state != OFFERED || !job->accepted_at)
			continue;
		sim_check(!withheld || (job->submitter && job->submitter == withheld->submitter),
		          "lock-free: a frozen thread withholds the jobs of two submitters");
		withheld = job;
	}
}

/* Queued jobs may wait for a running one to end, so one is kept running until the submits have returned. */
void scenario_freeze(void)
{
	struct rig *rig = rig_draw(2, 3);
	struct cast cast = { 0 };
	int submitters = sim_between(2, 3);

	submitters_done.value = thawed.value = 0;
	rig->config.idle_timeout = sim_pick(QUAY_FOREVER, QUAY_SEC(60));
	rig_start(rig);
	offer(rig, BY_SUBMIT, 1, anchor);
	sim_check(sim_count_reaches(&rig->arrived, 1, rig_patience(rig)),
	          "no stranding: a job did not start");

	sim_freeze_someone((int)sim_pick(100, 400, 1000));
	cast_add(&cast, submitters, submit_without_waiting, rig);
	sim_count_reaches(&submitters_done, submitters, 0);
	sim_check(submitters_done.value >= submitters - 1, "lock-free: a submit waits for a frozen thread");

	sim_count_add(&rig->gate, 1);
	sim_settle(0);
	if (rig->accepted > rig->ended)
		sim_settle(rig->accepted - rig->ended > 1 ? FREEZE_PATIENCE : 0);
	expect_one_batch_withheld_at_most(rig);
	sim_thaw();
	sim_count_add(&thawed, 1);
	cast_join(&cast);
	rig_finish(rig);
}
