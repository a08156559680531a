#include "task_ledger.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

struct errands errands;

/* A thread that is running its cleanup handlers must not exit again. */
static _Thread_local bool is_exiting;

static int number_of(const struct errand *errand)
{
	return (int)(errand - errands.all);
}

void errands_reset(struct rig *rig)
{
	errands.count = errands.out = errands.back.value = errands.timer_calls = 0;
	errands.stop_met_timer = errands.done_may_exit = false;
	rig->has_other_work = true;
}

struct errand *any_errand(void)
{
	return &errands.all[sim_between(0, errands.count - 1)];
}

static bool is_member(const struct errand *errand, const struct team *team)
{
	return errand->team == team && errand->in_group;
}

static bool came_before(const struct errand *errand, uint64_t time)
{
	return errand->accepted_at && errand->accepted_at <= time;
}

static void let_go(void *arg)
{
	struct errand *errand = arg;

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

/* Those that were in the group before the follower was offered are over, and it sees what they wrote. */
static void check_leaders(const struct errand *follower)
{
	for_each_errand (leader) {
		if (!is_member(leader, follower->after) || !came_before(leader, follower->offered_at))
			continue;
		sim_check(!leader->is_running && (leader->is_back || !leader->has_done),
		          "order: task %d ran before task %d, which it follows", number_of(follower),
		          number_of(leader));
		leader->most_runs = leader->runs;
		sim_read(&leader->output);
	}
}

static void check_time(struct errand *timer)
{
	uint64_t due = timer->moving_to ? MIN(timer->due, timer->moving_to) : timer->due;

	timer->started_at = quay_now();
	sim_check(timer->started_at >= due, "timer %d ran early", number_of(timer));
	timer->due = due + timer->period;
}

static void check_interrupt(const struct errand *errand)
{
	bool is_cancelled = errand->is_cancelled;

	if (quay_interrupted())
		sim_check(errand->may_be_cancelled || errand->rig->may_be_aborting,
		          "task %d was interrupted without cause", number_of(errand));
	else
		sim_check(!is_cancelled, "task %d was cancelled, and runs on uninterrupted",
		          number_of(errand));
}

static void end_run(void *arg)
{
	struct errand *errand = arg;

	sim_note("ends task %d", number_of(errand));
	is_exiting |= !errand->has_returned;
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
	errand->has_returned = false;
	errand->runs++;
	if (errand->after)
		check_leaders(errand);
	if (errand->due)
		check_time(errand);
	pthread_cleanup_push(end_run, errand);
	errand->body(errand);
	check_interrupt(errand);
	errand->has_returned = true;
	pthread_cleanup_pop(true);
}

/* A follower's group always empties before the pool does, unless the stop met a call that was adding to it.
 */
static bool stop_may_drop(const struct errand *errand)
{
	return errand->due && errand->rig->may_be_stopping &&
	       (!errand->after || errands.timer_calls || errands.stop_met_timer);
}

static void note_back(struct errand *errand, int status)
{
	bool may_be_dropped =
	        errand->may_be_cancelled || errand->rig->may_be_aborting || stop_may_drop(errand);

	sim_note("has task %d back, with %d", number_of(errand), status);
	sim_check(!errand->is_back && !errand->is_running,
	          "exactly once: task %d came back twice, or too soon", number_of(errand));
	sim_check(status == 0 ? errand->runs == 1 && !errand->period
	                      : (errand->period || !errand->runs) &&
	                                (status == -ECANCELED ? may_be_dropped : errand->deadline != 0),
	          "exactly once: task %d came back with %d after %d runs", number_of(errand), status,
	          errand->runs);
	sim_read(&errand->output);
	errand->is_back = true;
	errand->status = status;
	let_go(errand);
	sim_count_add(&errands.back, 1);
	/* Only now, or another thread could go on without having seen what this one has stored. */
	errands.out--;
	sim_check(status != -ETIMEDOUT || quay_now() > errand->deadline,
	          "task %d was shed before its deadline", number_of(errand));
}

static void done(struct quay_task *task, int status)
{
	note_back(task->user, status);
	if (errands.done_may_exit && quay_current_pool() && !is_exiting && sim_one_in(16)) {
		sim_note("exits");
		is_exiting = true;
		pthread_exit(NULL);
	}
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
	errand->deadline = errand->task->deadline;
	errand->most_runs = errand->in_group && errand->team->has_failed ? 0 : errand->period ? INT_MAX : 1;
	errand->may_be_cancelled =
	        errand->in_group && (errand->team->cancels_under_way || errand->team->may_have_failed);
	errands.timer_calls += errand->due != 0;
	errand->offered_at = ++errand->rig->clock;
	errands.out++;
	sim_write(&errand->input);
}

/* `when_full` is what the call gives if there is no room, or 0 if it cannot be refused for that. */
static bool end_offer(struct errand *errand, int error, int when_full)
{
	sim_note("is answered %d", error);
	errands.timer_calls -= errand->due != 0;
	errands.stop_met_timer |= errand->due && errand->rig->may_be_stopping;
	if (!error) {
		errand->accepted_at = ++errand->rig->clock;
		return true;
	}
	sim_check(error == when_full || (error == -ESHUTDOWN && errand->rig->may_be_stopping),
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
	return end_offer(errand, quay_task_submit(errand->rig->pool, errand->task), -EAGAIN);
}

bool errand_submit_wait(struct errand *errand, uint64_t timeout)
{
	int when_full = timeout != QUAY_FOREVER ? -ETIMEDOUT : quay_current_pool() ? -EDEADLK : 0;

	begin_offer(errand);
	return end_offer(errand, quay_task_submit_wait(errand->rig->pool, errand->task, timeout), when_full);
}

bool errand_follow(struct errand *errand, struct team *after)
{
	errand->due = quay_now();
	errand->after = after;
	begin_offer(errand);
	return end_offer(errand, quay_task_submit_after(errand->rig->pool, errand->task, after->group), 0);
}

bool errand_schedule(struct errand *errand, uint64_t delay, uint64_t period)
{
	errand->due = quay_now() + delay;
	errand->period = period;
	begin_offer(errand);
	return end_offer(errand, quay_task_schedule(errand->rig->pool, errand->task, delay, period), 0);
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
	errand->is_cancelled = true;
	let_go(errand);
}

bool errand_reschedule(struct errand *errand, uint64_t delay)
{
	uint64_t due = quay_now() + delay;

	if (errand->moving_to || !hold(errand))
		return false;
	errand->moving_to = due;

	int runs = errand->runs, error = quay_task_reschedule(errand->task, delay);
	sim_note("moved task %d, with %d", number_of(errand), error);
	sim_check(error == -EALREADY || (!error && errand->due && !errand->after), "a reschedule gave %d",
	          error);
	sim_check(error || errand->period || !errand->started_at || errand->started_at >= due,
	          "timer %d was moved, and ran at its old time", number_of(errand));
	/* A periodic run meanwhile may have come before the move, or after it. */
	if (!error)
		errand->due = errand->runs == runs ? due : MIN(errand->due, due);
	errand->moving_to = 0;
	let_go(errand);
	return !error;
}

/* For a task that the caller holds. False if the time ran out. */
static bool collect(struct errand *errand, uint64_t timeout)
{
	int status, error = quay_task_wait(errand->task, timeout, &status);

	sim_check(!error || (error == -ETIMEDOUT && timeout != QUAY_FOREVER), "a wait for task %d gave %d",
	          number_of(errand), error);
	if (!error && !errand->is_back)
		note_back(errand, status);
	return !error;
}

void errand_poll(struct errand *errand)
{
	if (errand->has_done || !hold(errand))
		return;
	collect(errand, 0);
	let_go(errand);
}

void errand_await(struct errand *errand)
{
	if (errand->has_done || !hold(errand))
		return;
	/* The wait may run the task, which may end the thread. */
	pthread_cleanup_push(let_go, errand);
	if (!sim_one_in(4) || !collect(errand, sim_pick(0, QUAY_US(5))))
		collect(errand, QUAY_FOREVER);
	pthread_cleanup_pop(true);
}

static uint64_t rig_time(void)
{
	return errands.count ? errands.all[0].rig->clock : 0;
}

/* With an `error`, it fails the group too. */
static void cancel_members(struct team *team, int error)
{
	uint64_t began = rig_time();

	sim_note("cancels a group, with error %d", error);
	team->cancels_under_way++;
	for_each_errand (errand)
		errand->may_be_cancelled |= is_member(errand, team);
	sim_check((error ? quay_group_fail(team->group, error) : quay_group_cancel(team->group)) == 0,
	          "a group was not cancelled");
	sim_note("has cancelled the group");
	team->cancels_under_way--;
	for_each_errand (errand)
		errand->is_cancelled |= is_member(errand, team) && came_before(errand, began);
}

void team_cancel(struct team *team)
{
	cancel_members(team, 0);
}

void team_fail(struct team *team, int error)
{
	int waits_ended = team->waits_ended;

	team->may_have_failed = true;
	cancel_members(team, error);
	team->has_failed |= team->waits_begun == waits_ended;
}

int team_await(struct team *team)
{
	uint64_t began = rig_time();
	int status;

	team->waits_begun++;
	team->has_failed = false;
	/* The wait may report the failure before one that is being offered has joined. */
	for_each_errand (errand)
		if (is_member(errand, team) && !errand->accepted_at)
			errand->most_runs = errand->period ? INT_MAX : 1;
	sim_check(quay_group_wait(team->group, QUAY_FOREVER, &status) == 0, "a wait for a group failed");
	team->waits_ended++;
	for_each_errand (errand) {
		if (!is_member(errand, team) || !came_before(errand, began) || !hold(errand))
			continue;
		sim_check(!errand->has_done && collect(errand, 0),
		          "a wait for a group ended before task %d was back", number_of(errand));
		let_go(errand);
	}
	return status;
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
	sim_count_reaches(&errands.back, 0, 0);
}
