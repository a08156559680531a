/* Tasks, groups, strands, ports and timers, racing with cancels, waits and stops. */
#include "scenarios.h"
#include "task_ledger.h"

#include <pthread.h>

static struct team team;

static void form_team(struct rig *rig, bool has_port)
{
	rig_start(rig);
	errands_reset(rig);
	team = (struct team){ 0 };
	sim_check((sim_one_in(3) || quay_group_create(&team.group) == 0) &&
	                  (sim_one_in(2) || quay_strand_create(rig->pool, &team.strand) == 0) &&
	                  (!has_port || quay_port_create(&team.port) == 0),
	          "a group, a strand or a port was not created");
}

static struct rig *start_team(bool has_port)
{
	struct rig *rig = rig_draw(1, 3);

	rig->config.max_queued = sim_pick(1, 4, 16, 4000, 4000);
	form_team(rig, has_port);
	return rig;
}

/* Everything is freed as soon as the interface allows. */
static void free_team(struct rig *rig)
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

static void finish_team(struct rig *rig)
{
	free_team(rig);
	rig_finish(rig);
}

static void rest(struct errand *errand)
{
	(void)errand;
}

static void do_a_little(struct errand *errand)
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

static void meddle(void)
{
	struct errand *any = &errands.all[sim_between(0, errands.count - 1)];
	int choice = sim_between(1, 10);

	if (choice <= 3)
		errand_cancel(any);
	else if (choice <= 5 && !any->period && any->due == 0)
		errand_await(any);
	else if (choice == 6 && team.group)
		team_cancel(&team);
}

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

#define MOST_CHILDREN 3

static struct team families[MAX_ERRANDS];

static void fork_and_join(struct errand *parent)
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
		errand_cancel(&errands.all[sim_between(0, errands.count - 1)]);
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

/* ---- Corners ---- */

static void sleep_until_cancelled(struct errand *errand)
{
	sim_check(quay_sleep(QUAY_FOREVER) == -EINTR, "an endless sleep ended");
	(void)errand;
}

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
