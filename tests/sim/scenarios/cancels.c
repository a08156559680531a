/* A cancel interrupts the task that it names, and not one that runs before, after, inside or around it. */
#include "scenarios.h"
#include "team.h"

#include <pthread.h>

/* The books check each task's flag as it ends. This adds its descriptor, and a sleep that only a cancel ends.
 */
static void watch_for_interrupt(struct errand *errand)
{
	if (sim_one_in(4))
		sim_check(!sim_is_readable(quay_interrupt_fd()) || errand->may_be_cancelled,
		          "a task's descriptor is readable without cause");
	if (sim_one_in(3)) {
		sleep_until_cancelled(errand);
		sim_check(errand->may_be_cancelled, "a task's sleep was interrupted without cause");
	} else if (sim_one_in(2)) {
		sim_work(sim_pick(100, QUAY_US(2)));
	}
}

/* One team for each depth, so that a group's cancel can name an inner task alone, or an outer one. */
static struct team levels[3];

static void nest(struct errand *parent)
{
	for (int count = parent->depth ? sim_between(1, 2) : 0; count--;) {
		struct errand *child = errand_draw(parent->rig, &levels[parent->depth - 1], nest);

		child->depth = parent->depth - 1;
		errand_set_done(child, false);
		if (sim_one_in(6))
			errand_schedule(child, 0, 0);
		else
			errand_submit(child);
		errand_await(child);
	}
	watch_for_interrupt(parent);
	/* That ends the tasks around it too. */
	if (sim_one_in(24))
		pthread_exit(NULL);
}

static void cancel_at_random(void *unused)
{
	(void)unused;
	for (int count = sim_between(2, 6); count--;) {
		sim_sleep(sim_pick(100, QUAY_US(1), QUAY_US(5), QUAY_US(30)));
		if (sim_one_in(4))
			team_cancel(&levels[sim_between(0, 2)]);
		else
			errand_cancel(any_errand());
	}
}

/* Each task is cancelled once at most, so an interrupt that is lost leaves it asleep. */
static void cancel_the_rest(struct rig *rig)
{
	for (bool has_cancelled = true; has_cancelled;) {
		has_cancelled = false;
		sim_settle(rig_patience(rig));
		for_each_errand (errand) {
			if (errand->is_running && !errand->is_cancelled) {
				errand_cancel(errand);
				has_cancelled = true;
			}
		}
	}
	for_each_errand (errand)
		sim_check(!errand->is_running, "a cancelled task sleeps on");
}

void scenario_cancels(void)
{
	struct rig *rig = rig_draw(1, 2);
	struct cast cast = { 0 };

	rig->config.max_queued = 4000;
	form_team(rig, false);
	for (int depth = 0; depth < 3; depth++) {
		levels[depth] = (struct team){ .strand = depth == 2 ? team.strand : NULL };
		form_group(&levels[depth]);
	}
	for (int count = sim_between(1, 3); count--;) {
		struct errand *root = errand_draw(rig, &levels[2], nest);

		root->depth = sim_between(0, 2);
		errand_submit(root);
	}
	cast_add(&cast, sim_between(1, 2), cancel_at_random, rig);
	cast_join(&cast);
	cancel_the_rest(rig);
	expect_errands_back(rig);
	for (int depth = 0; depth < 3; depth++) {
		team_await(&levels[depth]);
		sim_check(quay_group_destroy(levels[depth].group) == 0, "a group is busy with no task out");
	}
	finish_team(rig);
}
