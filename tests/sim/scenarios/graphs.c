/* Tasks that follow groups, and groups that fail. */
#include "scenarios.h"
#include "team.h"

#define STAGES 3

/* Each stage has a group, and they share the team's strand. */
static struct team stages[STAGES];

static struct errand *draw_for_stage(struct rig *rig, int stage, void (*body)(struct errand *errand))
{
	struct errand *errand = errand_draw(rig, &stages[stage], body);

	if (sim_one_in(10))
		errand->task->deadline = quay_now() + sim_pick(QUAY_US(3), QUAY_US(60));
	return errand;
}

static void continue_later(struct errand *errand)
{
	int stage = (int)(errand->team - stages);

	if (stage + 1 < STAGES)
		errand_follow(draw_for_stage(errand->rig, stage + 1, do_a_little), errand->team);
}

static void build_graph(void *rig)
{
	for (int count = sim_between(2, 4); count--;) {
		int stage = sim_between(0, STAGES - 1), choice = sim_between(1, 16);
		struct errand *errand =
		        draw_for_stage(rig, stage, sim_one_in(5) ? continue_later : do_a_little);

		if (stage && !sim_one_in(4))
			errand_follow(errand, &stages[sim_between(0, stage - 1)]);
		else if (sim_one_in(5))
			errand_schedule(errand, sim_pick(0, QUAY_US(60)), 0);
		else
			errand_submit(errand);
		maybe_pause();
		if (choice <= 3)
			errand_cancel(any_errand());
		else if (choice == 4)
			errand_await(any_errand());
		else if (choice == 5)
			team_cancel(&stages[sim_between(0, STAGES - 1)]);
		else if (choice == 6)
			team_fail(&stages[sim_between(0, STAGES - 1)], -EIO);
		else if (choice == 7)
			team_await(&stages[sim_between(0, STAGES - 1)]);
	}
}

/* A follower runs once its group is empty, however that came about, and sees what the group wrote. */
void scenario_followers(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };
	int on_strand = sim_between(0, STAGES - 1);

	for (int i = 0; i < STAGES; i++) {
		stages[i] = (struct team){ .strand = i == on_strand ? team.strand : NULL };
		form_group(&stages[i]);
	}
	cast_add(&cast, sim_between(0, 1), build_graph, rig);
	cast_add(&cast, sim_one_in(4), act_as_stopper, rig);
	build_graph(rig);
	if (sim_one_in(4))
		act_as_stopper(rig);
	cast_join(&cast);
	expect_errands_back(rig);
	for (int i = 0; i < STAGES; i++) {
		team_await(&stages[i]);
		sim_check(quay_group_destroy(stages[i].group) == 0, "a group is busy with no task out");
	}
	finish_team(rig);
}

/* ---- Failure ---- */

static struct errand *draw_member(struct rig *rig, void (*body)(struct errand *errand))
{
	struct errand *errand = errand_draw(rig, &team, body);

	errand->task->group = team.group;
	return errand;
}

static void send_somehow(struct errand *errand)
{
	if (sim_one_in(4))
		errand_schedule(errand, sim_pick(0, QUAY_US(50)), 0);
	else
		errand_submit(errand);
}

/* Unless the failure ends it, a leaf may never return. */
static void search(struct errand *parent)
{
	for (int count = parent->depth ? 2 : 0; count--;) {
		struct errand *child = draw_member(parent->rig, search);

		child->depth = parent->depth - 1;
		send_somehow(child);
	}
	if (sim_one_in(8))
		team_fail(&team, -EIO);
	else if (!parent->depth && sim_one_in(3))
		sleep_until_cancelled(parent);
	else if (!parent->depth)
		do_a_little(parent);
}

static void fail_from_outside(void *rig)
{
	maybe_pause();
	maybe_pause();
	team_fail(&team, -EIO);
	if (sim_one_in(2))
		team_fail(&team, -EDOM);
	send_somehow(draw_member(rig, rest));
}

/* One failure ends a whole recursion and is reported once, after which the group is as good as new. */
void scenario_failure(void)
{
	struct rig *rig = start_team(false);
	struct cast cast = { 0 };

	form_group(&team);

	struct errand *root = draw_member(rig, search);
	root->depth = sim_between(0, 2);
	errand_submit(root);
	cast_add(&cast, 1, fail_from_outside, rig);
	cast_add(&cast, sim_one_in(4), act_as_stopper, rig);
	cast_join(&cast);
	/* A child that is not in the group may yet add one that is. */
	expect_errands_back(rig);

	int status = team_await(&team);
	sim_check(status == -EIO || (status == -ECANCELED && rig->may_be_stopping),
	          "a failed group reported %d", status);
	team.may_have_failed = false;
	if (errand_submit(draw_member(rig, rest)))
		sim_check(team_await(&team) == 0, "a group reported its failure twice");
	finish_team(rig);
}
