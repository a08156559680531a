/* Tasks, groups, strands, ports and timers, racing with cancels, waits and stops. */
#include "scenarios.h"
#include "team.h"

static void submit_and_meddle(void *rig)
{
	for (int count = sim_between(1, 4); count--;) {
		struct errand *errand = errand_draw(rig, &team, do_a_little);

		if (sim_one_in(8))
			errand->task->deadline = quay_now() + QUAY_US(3);
		errand_submit(errand);
		maybe_pause();
		meddle();
	}
}

void scenario_tasks(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };

	cast_add(&cast, sim_between(1, 2), submit_and_meddle, rig);
	cast_add(&cast, sim_one_in(4), act_as_stopper, rig);
	submit_and_meddle(rig);
	if (team.group && sim_one_in(2))
		team_await(&team);
	cast_join(&cast);
	finish_team(rig);
}

/* ---- Waits inside tasks ---- */

/* Nested waits cannot use the pool up, even one of one thread. */
void scenario_recursion(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };

	for (int roots = sim_between(1, 2); roots--;) {
		struct errand *root = errand_draw(rig, &team, fork_and_join);

		root->depth = sim_between(1, 2);
		errand_submit(root);
	}
	cast_add(&cast, sim_one_in(6), act_as_stopper, rig);
	if (sim_one_in(4)) {
		maybe_pause();
		errand_cancel(any_errand());
	}
	/* Only its parent waits for a child, as that is who frees the child's group. */
	for (int i = 0; i < errands.count; i++)
		if (errands.all[i].team == &team)
			errand_await(&errands.all[i]);
	cast_join(&cast);
	finish_team(rig);
}

/* ---- Ports ---- */

/* The loop dispatches only when its descriptor is readable, so a lost wake-up leaves a task out. */
void scenario_port(void)
{
	struct rig *rig = start_team(true);
	struct cast cast = { 0 };
	int fd = quay_port_fd(team.port);

	cast_add(&cast, sim_between(1, 2), submit_and_meddle, rig);
	cast_add(&cast, sim_one_in(6), act_as_stopper, rig);
	for (int polls = sim_between(0, 6); polls--;) {
		sim_sleep((uint64_t)sim_between(1, 3000));
		if (sim_is_readable(fd))
			quay_port_dispatch(team.port);
	}
	cast_join(&cast);
	while (errands.out) {
		if (!sim_is_readable(fd))
			sim_settle(rig_patience(rig));
		sim_check(sim_is_readable(fd), "no stranding: %d tasks are out, and the port is silent",
		          errands.out);
		quay_port_dispatch(team.port);
	}
	finish_team(rig);
}

/* ---- Timers ---- */

static void schedule_and_meddle(void *rig)
{
	for (int count = sim_between(1, 3); count--;) {
		struct errand *errand = errand_draw(rig, &team, do_a_little);
		uint64_t period = sim_one_in(3) ? sim_pick(QUAY_US(30), QUAY_MS(1)) : 0;
		uint64_t delay = sim_pick(0, QUAY_US(2), QUAY_US(30), QUAY_MS(1), LONGEST_DELAY);

		errand_schedule(errand, delay, period);
		maybe_pause();
		meddle();
		if (period || delay > QUAY_MS(1)) {
			if (sim_one_in(2))
				sim_sleep(period ? period * 2 : 1);
			if (!((struct rig *)rig)->may_be_stopping)
				errand_cancel(errand);
		}
	}
}

void scenario_timers(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };

	cast_add(&cast, sim_between(0, 1), schedule_and_meddle, rig);
	cast_add(&cast, sim_one_in(3), act_as_stopper, rig);
	schedule_and_meddle(rig);
	cast_join(&cast);
	finish_team(rig);
}

static void move_timers(void *unused)
{
	(void)unused;
	for (int count = sim_between(1, 4); count--;) {
		maybe_pause();
		errand_reschedule(any_errand(),
		                  sim_pick(0, QUAY_US(20), QUAY_US(100), QUAY_MS(1), LONGEST_DELAY));
		if (sim_one_in(6))
			errand_cancel(any_errand());
	}
}

/* A timer that is moved, even as it falls due, runs at its new time: neither sooner nor much later. */
void scenario_reschedule(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };

	for (int count = sim_between(1, 3); count--;) {
		struct errand *timer = errand_draw(rig, &team, do_a_little);

		errand_schedule(timer, sim_pick(QUAY_US(45), QUAY_US(60), QUAY_MS(1), LONGEST_DELAY),
		                sim_one_in(4) ? sim_pick(QUAY_US(100), QUAY_MS(1)) : 0);
	}
	cast_add(&cast, sim_between(1, 2), move_timers, rig);
	cast_add(&cast, sim_one_in(4), act_as_stopper, rig);
	cast_join(&cast);
	for_each_errand (timer) {
		if (timer->period)
			errand_cancel(timer);
		else if (timer->due > quay_now() + LONGEST_DELAY / 2)
			sim_check(errand_reschedule(timer, QUAY_US(50)) || timer->may_be_cancelled ||
			                  rig->may_be_stopping,
			          "a timer that is far from due was not moved");
	}
	sim_settle(rig_patience(rig));
	for_each_errand (timer)
		sim_check(!timer->due || timer->runs || timer->may_be_cancelled || rig->may_be_stopping,
		          "no stranding: a timer was moved, and has not run");
	finish_team(rig);
}

/* ---- Corners ---- */

static void cancel_and_await_all(void *unused)
{
	(void)unused;
	for (int i = errands.count; i--;) {
		maybe_pause();
		errand_cancel(&errands.all[i]);
	}
	for (int i = errands.count; i--;)
		errand_await(&errands.all[i]);
}

/* Cancels and waits are calls on a task, so they may still be under way when its pool is destroyed. */
void scenario_orphans(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };

	for (int count = sim_between(1, 3); count--;) {
		struct errand *errand = errand_draw(rig, &team, sim_one_in(4) ? sleep_until_cancelled : rest);

		if (sim_one_in(2))
			errand_submit(errand);
		else
			errand_schedule(errand, sim_pick(0, QUAY_US(20), LONGEST_DELAY),
			                sim_pick(0, QUAY_MS(1)));
	}
	cast_add(&cast, 1, cancel_and_await_all, rig);
	maybe_pause();
	rig_destroy(rig);
	cast_join(&cast);
	free_team(rig);
}

static void wait_for_tasks(struct rig *rig)
{
	static struct team nobody;
	struct errand *errand = errand_draw(rig, &nobody, fork_and_join);
	errand->depth = sim_between(0, 1);
	errand_set_done(errand, false);
	errand_submit(errand);
	errand_await(errand);
}

/* A job in the middle of a batch runs tasks inside itself. */
void scenario_nested(void)
{
	struct rig *rig = start_busy_rig();

	errands_reset(rig);
	for (int i = 0; i < 2; i++) {
		offer(rig, BY_SUBMIT, 1, wait_for_tasks);
		offer(rig, BY_BATCH, sim_between(1, 6), do_nothing);
	}
	hold_barrier(rig);
	rig_finish(rig);
}

static struct sim_count attached, released;

static void submit_when_all_are_attached(void *rig)
{
	sim_check(quay_pool_attach(((struct rig *)rig)->pool) == 0, "a thread was not attached");
	sim_count_add(&attached, 1);
	sim_count_reaches(&released, 1, SIM_FOREVER);
	for (int i = 0; i < 3; i++) {
		struct errand *errand = errand_draw(rig, &team, rest);

		offer(rig, BY_SUBMIT, 1, do_nothing);
		sim_take_slow_call();
		if (sim_one_in(4)) {
			errand_schedule(errand, QUAY_US(5), 0);
		} else if (errand_submit(errand)) {
			const char *slow_call = sim_take_slow_call();

			sim_check(!slow_call, "lock-free: submitting a task made %s", slow_call);
		}
	}
}

/* With all its threads and room made up front, a pool allocates nothing more. */
void scenario_fixed(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };

	attached.value = released.value = 0;
	rig->config.min_threads = rig->config.max_threads;
	rig->config.queue_capacity = rig->config.max_queued = 16;
	rig->config.record_latency = false;
	form_team(rig, false);
	cast_add(&cast, 2, submit_when_all_are_attached, rig);
	sim_count_reaches(&attached, 2, SIM_FOREVER);
	sim_settle(0);

	uint64_t before = sim_allocations();
	sim_count_add(&released, 1);
	cast_join(&cast);
	expect_errands_back(rig);
	sim_check(sim_allocations() - before == (uint64_t)errands.count,
	          "quiet when idle: a fixed pool allocated");
	finish_team(rig);
}
