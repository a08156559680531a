#include "team.h"

#include <pthread.h>

struct team team;

void form_team(struct rig *rig, bool has_port)
{
	rig_start(rig);
	errands_reset(rig);
	team = (struct team){ 0 };
	sim_check((sim_one_in(3) || quay_group_create(&team.group) == 0) &&
	                  (sim_one_in(2) || quay_strand_create(rig->pool, &team.strand) == 0) &&
	                  (!has_port || quay_port_create(&team.port) == 0),
	          "a group, a strand or a port was not created");
}

struct rig *start_team(bool has_port)
{
	struct rig *rig = rig_draw(1, 3);

	rig->config.max_queued = sim_pick(1, 4, 16, 4000, 4000);
	form_team(rig, has_port);
	errands.done_may_exit = true;
	return rig;
}

void free_team(struct rig *rig)
{
	if (team.group && sim_one_in(2))
		team_await(&team);
	expect_errands_back(rig);
	if (team.group)
		team_await(&team);
	sim_check(quay_strand_destroy(team.strand) == 0 && quay_group_destroy(team.group) == 0 &&
	                  quay_port_destroy(team.port) == 0,
	          "a group, a strand or a port is busy with no task out");
}

void finish_team(struct rig *rig)
{
	free_team(rig);
	rig_finish(rig);
}

void rest(struct errand *errand)
{
	(void)errand;
}

void do_a_little(struct errand *errand)
{
	int choice = sim_between(1, 24);

	if (choice <= 6)
		sim_work(sim_pick(100, QUAY_US(15)));
	else if (choice <= 9)
		quay_sleep(sim_pick(QUAY_US(5), QUAY_US(700)));
	else if (choice <= 12 && !errand->period && !errand->team->port)
		errand_submit(errand_draw(errand->rig, errand->team, do_a_little));
	else if (choice == 13)
		pthread_exit(NULL);
}

void meddle(void)
{
	struct errand *any = any_errand();
	int choice = sim_between(1, 10);

	if (choice <= 3)
		errand_cancel(any);
	else if (choice <= 5 && !any->period && any->due == 0)
		errand_await(any);
	else if (choice == 6 && team.group)
		team_cancel(&team);
}

void sleep_until_cancelled(struct errand *errand)
{
	sim_check(quay_sleep(QUAY_FOREVER) == -EINTR, "an endless sleep ended");
	(void)errand;
}

#define MOST_CHILDREN 3

static struct team families[MAX_ERRANDS];

void fork_and_join(struct errand *parent)
{
	struct team *family = &families[parent - errands.all];
	struct errand *children[MOST_CHILDREN];
	int count = parent->depth ? sim_between(1, MOST_CHILDREN) : 0;

	*family = (struct team){ 0 };
	if (count && sim_one_in(2))
		sim_check(quay_group_create(&family->group) == 0, "a group was not created");
	if (count && sim_one_in(5))
		sim_check(quay_strand_create(parent->rig->pool, &family->strand) == 0,
		          "a strand was not created");
	for (int i = 0; i < count; i++) {
		children[i] = errand_draw(parent->rig, family, fork_and_join);
		children[i]->depth = sim_between(0, parent->depth - 1);
		/* A wait runs only what it waits for, so a strand's tasks are all waited for together, or in
		 * order. */
		children[i]->task->group = family->group;
		errand_set_done(children[i], false);
		errand_submit(children[i]);
	}
	if (count && sim_one_in(5))
		errand_cancel(children[sim_between(0, count - 1)]);
	if (!count && sim_one_in(3))
		sim_work(QUAY_US(12));
	if (family->group)
		team_await(family);
	for (int i = 0, backwards = !family->strand && sim_one_in(2); i < count; i++)
		errand_await(children[backwards ? count - 1 - i : i]);
	sim_check(quay_group_destroy(family->group) == 0 && quay_strand_destroy(family->strand) == 0,
	          "a group or a strand is busy with no task out");
}

void form_group(struct team *members)
{
	sim_check(members->group || quay_group_create(&members->group) == 0, "a group was not created");
}

void block_workers(struct rig *rig, int count)
{
	for (int i = 0; i < count; i++)
		sim_check(offer(rig, BY_SUBMIT, 1, wait_at_gate) == 0, "an empty pool refused a job");
	sim_check(sim_count_reaches(&rig->arrived, count, rig_patience(rig)),
	          "no stranding: a job did not start");
}
