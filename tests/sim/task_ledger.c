#include "task_ledger.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

struct errands errands;

static int number_of(const struct errand *errand)
{
	return (int)(errand - errands.all);
}

void errands_reset(struct rig *rig)
{
	errands.count = errands.out = errands.back.value = 0;
	rig->has_other_work = true;
}

static void let_go(struct errand *errand)
{
	if (--errand->holds == 0)
		free(errand->task);
}

static void check_strand_order(const struct errand *errand)
{
	for (const struct errand *other = errands.all; other < errands.all + errands.count; other++)
		sim_check(!other->on_strand || other->team != errand->team || !other->runs || other->due ||
		                  !errand->accepted_at || other->offered_at < errand->accepted_at,
		          "order: task %d overtook task %d on a strand", number_of(other), number_of(errand));
}

static void end_run(void *arg)
{
	struct errand *errand = arg;

	sim_note("ends task %d", number_of(errand));
	sim_write(&errand->output);
	errand->is_running = false;
	if (errand->on_strand)
		errand->team->strand_is_running = false;
}

static void run(struct quay_task *task)
{
	struct errand *errand = task->user;

	sim_note("starts task %d", number_of(errand));
	sim_check(!errand->is_back && !errand->is_running && errand->runs < errand->most_runs,
	          "exactly once: task %d ran when it must not", number_of(errand));
	sim_read(&errand->input);
	if (errand->on_strand) {
		sim_check(!errand->team->strand_is_running, "two tasks of a strand ran at once");
		errand->team->strand_is_running = true;
		sim_write(&errand->team->strand_data);
		if (!errand->due)
			check_strand_order(errand);
	}
	errand->is_running = true;
	errand->runs++;
	sim_check(!errand->due || quay_now() >= errand->due + (uint64_t)(errand->runs - 1) * errand->period,
	          "timer %d ran early", number_of(errand));
	pthread_cleanup_push(end_run, errand);
	errand->body(errand);
	pthread_cleanup_pop(true);
}

static void note_back(struct errand *errand, int status)
{
	const struct rig *rig = errand->rig;
	bool may_be_dropped = errand->may_be_cancelled ||
	                      (errand->in_group && errand->team->may_be_cancelled) || rig->may_be_aborting ||
	                      (errand->due && rig->may_be_stopping);

	sim_note("has task %d back, with %d", number_of(errand), status);
	sim_check(!errand->is_back && !errand->is_running,
	          "exactly once: task %d came back twice, or too soon", number_of(errand));
	sim_check(status == 0 ? errand->runs == 1 && !errand->period
	                      : (errand->period || !errand->runs) &&
	                                (status == -ECANCELED ? may_be_dropped : errand->task->deadline != 0),
	          "exactly once: task %d came back with %d after %d runs", number_of(errand), status,
	          errand->runs);
	sim_read(&errand->output);
	errand->is_back = true;
	errands.out--;
	let_go(errand);
	sim_count_add(&errands.back, 1);
}

static void done(struct quay_task *task, int status)
{
	note_back(task->user, status);
}

void errand_set_done(struct errand *errand, bool has_done)
{
	errand->has_done = has_done;
	errand->task->done = has_done ? done : NULL;
}

struct errand *errand_draw(struct rig *rig, struct team *team, void (*body)(struct errand *errand))
{
	struct quay_task *task = calloc(1, sizeof(*task));
	struct errand *errand = &errands.all[errands.count];

	sim_check(++errands.count <= MAX_ERRANDS, "MAX_ERRANDS is too small");
	*errand = (struct errand){ .rig = rig, .team = team, .task = task, .body = body, .holds = 1 };
	*task = (struct quay_task){
		.run = run,
		.user = errand,
		.group = sim_one_in(3) ? NULL : team->group,
		.strand = sim_one_in(3) ? NULL : team->strand,
		.port = team->port,
	};
	errand_set_done(errand, team->port || sim_one_in(2));
	return errand;
}

static void begin_offer(struct errand *errand)
{
	sim_note("offers task %d", number_of(errand));
	errand->on_strand = errand->task->strand;
	errand->in_group = errand->task->group;
	errand->most_runs = errand->period ? INT_MAX : 1;
	errand->offered_at = ++errand->rig->clock;
	errands.out++;
	sim_write(&errand->input);
}

static bool end_offer(struct errand *errand, int error)
{
	sim_note("is answered %d", error);
	if (!error) {
		errand->accepted_at = ++errand->rig->clock;
		return true;
	}
	sim_check(error == -EAGAIN || (error == -ESHUTDOWN && errand->rig->may_be_stopping),
	          "a task was refused with %d", error);
	sim_check(!errand->runs && !errand->is_back, "exactly once: task %d ran, and was refused",
	          number_of(errand));
	errand->is_back = true;
	errands.out--;
	let_go(errand);
	return false;
}

bool errand_submit(struct errand *errand)
{
	begin_offer(errand);
	return end_offer(errand, quay_task_submit(errand->rig->pool, errand->task));
}

bool errand_schedule(struct errand *errand, uint64_t delay, uint64_t period)
{
	errand->due = quay_now() + delay;
	errand->period = period;
	begin_offer(errand);
	return end_offer(errand, quay_task_schedule(errand->rig->pool, errand->task, delay, period));
}

static bool hold(struct errand *errand)
{
	return errand->accepted_at && !errand->is_back && errand->holds++;
}

void errand_cancel(struct errand *errand)
{
	if (!hold(errand))
		return;
	errand->may_be_cancelled = true;

	int result = quay_task_cancel(errand->task);
	sim_note("cancelled task %d, with %d", number_of(errand), result);
	sim_check(result != 0 || errand->period || !errand->runs, "a cancel gave 0 for a task that has run");
	sim_check(result != -EALREADY || !errand->is_running, "a cancel missed a running task");
	/* After -EBUSY, the run that it met may be about to begin. */
	errand->most_runs = MIN(errand->most_runs, errand->runs + (result == -EBUSY));
	let_go(errand);
}

void errand_await(struct errand *errand)
{
	int status, error = -ETIMEDOUT;

	if (errand->has_done || !hold(errand))
		return;
	if (sim_one_in(4))
		error = quay_task_wait(errand->task, sim_pick(0, QUAY_US(5)), &status);
	if (error == -ETIMEDOUT)
		error = quay_task_wait(errand->task, QUAY_FOREVER, &status);
	sim_check(!error, "a wait for task %d gave %d", number_of(errand), error);
	if (!errand->is_back)
		note_back(errand, status);
	let_go(errand);
}

void team_cancel(struct team *team)
{
	team->may_be_cancelled = true;
	sim_check(quay_group_cancel(team->group) == 0, "a group was not cancelled");
}

void team_await(struct team *team)
{
	uint64_t began = errands.count ? errands.all[0].rig->clock : 0;

	sim_check(quay_group_wait(team->group, QUAY_FOREVER, NULL) == 0, "a wait for a group failed");
	for (struct errand *errand = errands.all; errand < errands.all + errands.count; errand++) {
		int status;

		if (errand->team != team || !errand->in_group || errand->accepted_at > began || !hold(errand))
			continue;
		sim_check(!errand->has_done && quay_task_wait(errand->task, 0, &status) == 0,
		          "a wait for a group ended before task %d was back", number_of(errand));
		if (!errand->is_back)
			note_back(errand, status);
		let_go(errand);
	}
}

void expect_errands_back(struct rig *rig)
{
	while (errands.out) {
		int back = errands.back.value;

		for (int i = 0; i < errands.count; i++)
			errand_await(&errands.all[i]);
		sim_check(!errands.out || sim_count_reaches(&errands.back, back + 1, rig_patience(rig)),
		          "no stranding: %d tasks are out, and nothing happens", errands.out);
	}
}
