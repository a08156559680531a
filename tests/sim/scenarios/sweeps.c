/* Cancels leave dead entries, which sweeps and prunes take out from under workers, stops and aborts. */
#include "scenarios.h"
#include "team.h"

/* More than a fixed pool's spare batches and pages of slots can hold. */
#define CHURN 2500

static bool is_exact(const struct rig *rig)
{
	return rig->config.max_threads == 1 && !rig->may_be_aborting;
}

/* With one thread, nothing that was accepted before `offered_at` has yet to start. A strand has its own
 * order. */
static void expect_none_passed(const struct rig *rig, uint64_t offered_at)
{
	for_each_errand (other)
		sim_check(!is_exact(rig) || other->on_strand || other->runs || other->may_be_cancelled ||
		                  other->deadline || !other->accepted_at || other->accepted_at > offered_at,
		          "order: task %d was overtaken", (int)(other - errands.all));
	for (const struct job *job = rig->jobs; job < rig->jobs + rig->offered; job++)
		sim_check(!is_exact(rig) || job->state != OFFERED || !job->accepted_at ||
		                  job->accepted_at > offered_at,
		          "order: job %d was overtaken", (int)(job - rig->jobs));
}

static void keep_order(struct errand *errand)
{
	if (!errand->on_strand)
		expect_none_passed(errand->rig, errand->offered_at);
	if (sim_one_in(4))
		sim_work(sim_pick(100, QUAY_US(15)));
}

static void keep_order_as_job(struct rig *rig)
{
	for (const struct job *job = rig->jobs; job < rig->jobs + rig->offered; job++)
		if (job->state == STARTED && job->body == keep_order_as_job)
			expect_none_passed(rig, job->offered_at);
}

/* Most tasks die, and some only after another has been queued behind them, so their slots cannot be refilled.
 */
static void submit_and_cancel(void *rig)
{
	struct errand *last = NULL;

	for (int count = sim_between(4, 12); count--;) {
		struct errand *errand = errand_draw(rig, &team, keep_order);

		if (sim_one_in(2))
			errand_set_done(errand, false);
		if (sim_one_in(10))
			errand->task->deadline = quay_now() + QUAY_US(3);
		errand_submit(errand);
		if (sim_one_in(6))
			offer(rig, BY_SUBMIT, 1, keep_order_as_job);
		if (last && !sim_one_in(4))
			errand_cancel(last);
		if (sim_one_in(4))
			errand_cancel(errand);
		if (sim_one_in(4))
			maybe_pause();
		last = errand;
	}
}

static void open_gate(void *rig)
{
	for (int drawn = sim_between(0, 8), naps = 50; errands.count < drawn && naps--;)
		sim_sleep(QUAY_US(2));
	sim_count_add(&((struct rig *)rig)->gate, 1);
}

static void stop_later(void *rig)
{
	for (int drawn = sim_between(0, 12), naps = 50; errands.count < drawn && naps--;)
		sim_sleep(QUAY_US(2));
	act_as_stopper(rig);
}

void scenario_sweeps(void)
{
	struct rig *rig = rig_draw(1, sim_one_in(2) ? 1 : 3);
	struct cast cast = { 0 };

	/* A fixed pool sweeps sooner. */
	rig->config.max_queued = sim_pick(4, 16, 16, 600);
	rig->config.queue_capacity = sim_one_in(4) ? 0 : rig->config.max_queued;
	rig->may_be_swept = true;
	form_team(rig, false);
	block_workers(rig, sim_one_in(4) ? 0 : rig->config.max_threads);
	cast_add(&cast, sim_between(1, 2), submit_and_cancel, rig);
	cast_add(&cast, sim_one_in(3), stop_later, rig);
	cast_add(&cast, 1, open_gate, rig);
	cast_join(&cast);
	finish_team(rig);
}

static void must_not_run(struct quay_task *task)
{
	(void)task;
	sim_fail("exactly once: a cancelled task ran");
}

/* However many tasks are cancelled while every worker is stuck, a fixed pool takes the next and does not
 * grow. */
void scenario_churn(void)
{
	static struct quay_task tasks[2];
	struct rig *rig = rig_draw(1, 2);

	/* The whole of it is long, so most seeds do a part. */
	int count = sim_one_in(16) ? CHURN : sim_between(10, 100);

	rig->config.min_threads = rig->config.max_threads;
	rig->config.queue_capacity = rig->config.max_queued = 2;
	rig->config.record_latency = false;
	form_team(rig, false);
	block_workers(rig, rig->config.max_threads);
	sim_settle(0);
	for (int i = 0; i < 2; i++)
		tasks[i] =
		        (struct quay_task){ .run = must_not_run, .group = team.group, .strand = team.strand };

	uint64_t before = sim_allocations();
	for (int i = 0; i <= count; i++) {
		struct quay_task *older = &tasks[(i + 1) % 2];
		int error = i < count ? quay_task_submit(rig->pool, &tasks[i % 2]) : 0;

		sim_check(!error, "bounded: task %d was refused with %d, with room to spare", i, error);
		sim_check(!i || (quay_task_cancel(older) == 0 && quay_task_wait(older, 0, NULL) == 0),
		          "no stranding: a cancelled task waits for a worker");
	}
	sim_check(sim_allocations() == before, "bounded: cancelled tasks made a fixed pool allocate");
	sim_count_add(&rig->gate, 1);
	finish_team(rig);
}
