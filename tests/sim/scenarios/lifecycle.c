/* Stop, abort, restart and destroy, racing with everything else. */
#include "scenarios.h"

static void stop_somehow(struct rig *rig, bool aborts, uint64_t timeout)
{
	rig->may_be_stopping = true;
	rig->may_be_aborting |= aborts;

	int error = (aborts ? quay_pool_abort : quay_pool_stop)(rig->pool, timeout);
	sim_check(!error || error == (quay_current_pool() ? -EINPROGRESS : -ETIMEDOUT), "a stop gave %d",
	          error);
	rig->is_stopping = true;
	for (const struct job *job = rig->jobs; !error && job < rig->jobs + rig->offered; job++)
		sim_check(!job->accepted_at || job->state == ENDED || job->state == CANCELLED,
		          "exactly once: a stop returned before an accepted job had ended");
}

void act_as_stopper(void *rig)
{
	maybe_pause();
	stop_somehow(rig, sim_one_in(2), sim_pick(0, QUAY_US(20), QUAY_FOREVER));
}

static void stop_from_inside(struct rig *rig)
{
	stop_somehow(rig, sim_one_in(2), QUAY_FOREVER);
}

static void sleep_until_aborted(struct rig *rig)
{
	(void)rig;
	sim_check(quay_sleep(QUAY_FOREVER) == -EINTR, "an endless sleep ended");
}

static void restart(struct rig *rig)
{
	struct cast cast = { 0 };

	rig->is_stopping = rig->may_be_aborting = false;
	cast_add(&cast, 1, act_as_submitter, rig);
	sim_check(quay_pool_start(rig->pool) == 0, "a restart failed");
	cast_join(&cast);
	rig->may_be_stopping = false;
	act_as_submitter(rig);
}

void scenario_stop(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };
	bool needs_abort = sim_one_in(4);

	rig_start(rig);
	if (needs_abort)
		offer(rig, BY_BATCH, sim_between(1, 3), sleep_until_aborted);
	cast_add(&cast, sim_between(1, 2), act_as_submitter, rig);
	cast_add(&cast, rig->config.max_threads > 1 && sim_one_in(4), act_as_tenant, rig);
	cast_add(&cast, sim_one_in(4), act_as_stopper, rig);
	if (sim_one_in(6))
		offer(rig, BY_SUBMIT, 1, stop_from_inside);
	maybe_pause();
	stop_somehow(rig, needs_abort || sim_one_in(3), sim_pick(0, QUAY_FOREVER));
	cast_join(&cast);

	sim_check(quay_pool_join(rig->pool, QUAY_FOREVER) == 0 && quay_pool_state(rig->pool) == QUAY_STOPPED,
	          "the pool did not stop");
	expect_books_to_balance(rig);
	sim_check(rig_stats(rig).threads == 0, "a stopped pool has threads");
	if (sim_one_in(3))
		restart(rig);
	rig_finish(rig);
}

static void announce(struct rig *rig)
{
	sim_count_add(&rig->arrived, 1);
}

static void submit_last_job(void *rig)
{
	enum way way = (enum way)sim_pick(BY_SUBMIT, BY_SUBMIT, BY_WAITING, BY_BATCH, BY_TRY);

	if (sim_one_in(2))
		offer(rig, BY_WAITING, 1, do_nothing);
	maybe_pause();
	if (offer(rig, way, 1, announce))
		offer(rig, BY_WAITING, 1, announce);
}

/* The pool is destroyed as soon as the last jobs have run, while their submits may still be returning. */
void scenario_destroy(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };

	rig_start(rig);
	cast_add(&cast, sim_between(1, 2), submit_last_job, rig);
	sim_check(sim_count_reaches(&rig->arrived, cast.count, 2 * rig_patience(rig)),
	          "no stranding: a job did not start");
	rig_destroy(rig);
	cast_join(&cast);
}
