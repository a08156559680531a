/* A thread that is frozen in a submit, a cancel, a wait, a run or a finish holds up nobody else's call. */
#include "scenarios.h"
#include "team.h"

#include <string.h>

#define MOST_CALLERS 3

/* A poll of a group gives a member that is leaving 1 ms. */
#define GROUP_POLL_TIME QUAY_MS(3)

static struct sim_count attached, released;
static struct caller {
	struct rig *rig;
	struct sim_thread *thread;
	bool polls_group, has_returned;
} callers[MOST_CALLERS];

/* It joins the team's group, so a waiter can be frozen with one of the team's tasks in hand. */
static void await_child(struct errand *parent)
{
	struct errand *child = errand_draw(parent->rig, parent->team, rest);

	child->task->strand = NULL;
	errand_set_done(child, false);
	errand_submit(child);
	errand_await(child);
}

static void expect_no_lock(const char *call)
{
	const char *slow_call = sim_take_slow_call();

	sim_check(!slow_call || !strstr(slow_call, "lock") || strstr(slow_call, "clock"),
	          "lock-free: %s took a lock", call);
}

static void call_without_waiting(void *arg)
{
	struct caller *caller = arg;

	sim_check(quay_pool_attach(caller->rig->pool) == 0, "a thread was not attached");
	sim_count_add(&attached, 1);
	sim_count_reaches(&released, 1, SIM_FOREVER);
	sim_take_slow_call();
	for (int count = sim_between(2, 4); count--;) {
		struct errand *errand = errand_draw(caller->rig, &team, sim_one_in(3) ? await_child : rest);

		if (sim_one_in(6))
			errand->task->deadline = quay_now() + QUAY_US(3);
		errand_submit(errand);
		expect_no_lock("a submit");
		maybe_pause();
		if (sim_one_in(2))
			errand_cancel(sim_one_in(2) ? errand : any_errand());
		expect_no_lock("a cancel");
		errand_poll(any_errand());
		if (team.port && sim_one_in(2))
			quay_port_dispatch(team.port);
	}
	if (caller->polls_group)
		quay_group_wait(team.group, 0, NULL);
	caller->has_returned = true;
}

static void dispatch_the_rest(struct rig *rig)
{
	sim_settle(rig_patience(rig));
	quay_port_dispatch(team.port);
}

void scenario_frozen_tasks(void)
{
	struct rig *rig = rig_draw(1, 3);
	int count = sim_between(2, MOST_CALLERS);

	attached.value = released.value = 0;
	/* With more dead entries than the pool has room, a cancel would pause for a sweep. */
	rig->config.max_queued = sim_pick(32, 4000);
	rig->config.idle_timeout = sim_pick(QUAY_FOREVER, QUAY_SEC(60));
	form_team(rig, sim_one_in(4));

	bool polls_group = team.group && sim_one_in(4);
	for (struct caller *caller = callers; caller < callers + count; caller++) {
		*caller = (struct caller){ .rig = rig, .polls_group = polls_group };
		caller->thread = sim_spawn(call_without_waiting, caller);
	}
	sim_count_reaches(&attached, count, SIM_FOREVER);
	sim_freeze_someone((int)sim_pick(100, 400, 1000, 2000));
	sim_count_add(&released, 1);
	sim_settle(polls_group ? GROUP_POLL_TIME : 0);
	for (struct caller *caller = callers; caller < callers + count; caller++)
		sim_check(caller->has_returned || sim_is_frozen(caller->thread),
		          "lock-free: a call on a task waits for a frozen thread");

	sim_thaw();
	while (count)
		sim_join(callers[--count].thread);
	if (team.port)
		dispatch_the_rest(rig);
	finish_team(rig);
}
