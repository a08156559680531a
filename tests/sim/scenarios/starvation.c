/* One worker is free, and has endless work of one kind. Work of any other kind must still get its turn. */
#include "scenarios.h"
#include "team.h"

/* As for a chain of jobs: two batches. */
#define MOST_TURNS 512

#define HOGS 2

/* These go round too often for the books. */
static struct {
	struct rig *rig;
	struct quay_strand *strand;
	struct quay_task tasks[HOGS];
	struct sim_count started, released, ended;
	int turns;
	bool rival_has_run;
} hogs;

static void hold_last_worker(struct rig *rig)
{
	(void)rig;
	sim_count_add(&hogs.started, 1);
	sim_count_reaches(&hogs.released, 1, SIM_FOREVER);
}

/* All workers are stuck, and one goes on when `hogs.released` is set. */
static struct rig *start_stuck_pool(size_t max_queued)
{
	struct rig *rig = rig_draw(1, 2);

	hogs = (__typeof__(hogs)){ .rig = rig };
	rig->config.max_queued = max_queued;
	form_team(rig, false);
	block_workers(rig, rig->config.max_threads - 1);
	offer(rig, BY_SUBMIT, 1, hold_last_worker);
	sim_check(sim_count_reaches(&hogs.started, 1, rig_patience(rig)),
	          "no stranding: a job did not start");
	return rig;
}

static void take_turn(struct quay_task *task)
{
	if (hogs.rival_has_run)
		quay_task_cancel(task);
	else
		sim_check(++hogs.turns <= MOST_TURNS, "order: a task or a job is starved");
}

static void do_not_count(struct quay_task *task)
{
	(void)task;
}

static void fork_and_take_turn(struct quay_task *task)
{
	struct quay_task child = { .run = do_not_count };

	if (quay_task_submit(hogs.rig->pool, &child) == 0)
		sim_check(quay_task_wait(&child, QUAY_FOREVER, NULL) == 0, "a wait for a child failed");
	take_turn(task);
}

static void end_hog(struct quay_task *task, int status)
{
	(void)task, (void)status;
	sim_count_add(&hogs.ended, 1);
}

static void submit_again(struct quay_task *task, int status)
{
	if (hogs.rival_has_run)
		end_hog(task, status);
	else
		sim_check(quay_task_submit(hogs.rig->pool, task) == 0, "bounded: a chain was refused");
}

static void schedule_again(struct quay_task *task, int status)
{
	if (hogs.rival_has_run)
		end_hog(task, status);
	else
		sim_check(quay_task_schedule(hogs.rig->pool, task, 0, 0) == 0, "a timer was refused");
}

/* It is released by the thread that submits it, so the urgent queue never runs dry. */
static void follow_again(struct quay_task *task, int status)
{
	if (hogs.rival_has_run)
		end_hog(task, status);
	else
		sim_check(quay_task_submit_after(hogs.rig->pool, task, task->user) == 0,
		          "a follower was refused");
}

static void note_rival_job(struct rig *rig)
{
	(void)rig;
	hogs.rival_has_run = true;
}

static void note_rival(struct errand *errand)
{
	note_rival_job(errand->rig);
}

static void add_rival(struct rig *rig)
{
	if (sim_one_in(3))
		offer(rig, BY_SUBMIT, 1, note_rival_job);
	else if (sim_one_in(2))
		errand_submit(errand_draw(rig, &team, note_rival));
	else
		errand_schedule(errand_draw(rig, &team, note_rival), 0, 0);
}

void scenario_starvation(void)
{
	static void (*const ways[])(struct quay_task *, int) = { submit_again, schedule_again, follow_again };
	struct rig *rig = start_stuck_pool(sim_pick(HOGS + 2, 4000));
	struct team empty = { 0 };
	int way = sim_between(0, 2);

	form_group(&empty);
	sim_check(sim_one_in(2) || quay_strand_create(rig->pool, &hogs.strand) == 0,
	          "a strand was not created");
	for (struct quay_task *task = hogs.tasks; task < hogs.tasks + HOGS; task++) {
		*task = (struct quay_task){ .run = sim_one_in(3) ? fork_and_take_turn : take_turn,
			                    .done = ways[way],
			                    .user = empty.group,
			                    .strand = hogs.strand };
		task->done(task, 0);
	}
	add_rival(rig);
	sim_settle(QUAY_MS(1));
	sim_count_add(&hogs.released, 1);
	sim_check(sim_count_reaches(&hogs.ended, HOGS, rig_patience(rig)),
	          "no stranding: a chain has stopped");
	sim_count_add(&rig->gate, 1);
	sim_check(quay_strand_destroy(hogs.strand) == 0 && quay_group_destroy(empty.group) == 0,
	          "a group or a strand is busy with no task out");
	finish_team(rig);
}

static void expect_timer_first(struct errand *errand)
{
	(void)errand;
	sim_check(hogs.rival_has_run, "order: a timer that was due waited behind the backlog");
}

/* A timer that falls due in a full pool goes ahead of the backlog. */
void scenario_punctual(void)
{
	static struct team backlog;
	struct rig *rig = start_stuck_pool((size_t)sim_between(1, 6));

	while (errand_submit(errand_draw(rig, &backlog, expect_timer_first)))
		;

	struct errand *timer = errand_draw(rig, &team, note_rival);
	errand_schedule(timer, sim_pick(0, QUAY_US(100), QUAY_MS(1)), 0);
	sim_settle(QUAY_MS(2));
	sim_count_add(&hogs.released, 1);
	expect_errands_back(rig);
	sim_count_add(&rig->gate, 1);
	finish_team(rig);
}
