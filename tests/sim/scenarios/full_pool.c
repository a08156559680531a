/* Tasks, timers and waits in a pool that is full: refusal is exact, room comes back, and nothing jams. */
#include "scenarios.h"
#include "team.h"

/* The longest that a waiter may take to hear of a deadline, with no worker free. */
#define SHED_TIME QUAY_MS(10)

/* Far enough off that no stall reaches it while the pool is being filled. */
#define SHELF_LIFE QUAY_SEC(5)

/* ---- Room, while every worker is stuck ---- */

static uint64_t expiry;

/* Tasks that hold room, or may: those that are being offered count too. */
static int room_in_use(void)
{
	int count = 0;

	for_each_errand (errand)
		count += errand->offered_at && !errand->due && !errand->is_back && !errand->is_cancelled &&
		         (!errand->deadline || errand->deadline == expiry);
	return count;
}

static bool offer_task(struct rig *rig)
{
	struct errand *errand = errand_draw(rig, &team, rest);

	errand->task->deadline = sim_one_in(3) ? expiry : 0;
	return errand_submit(errand);
}

/* A refusal is right if the others, with all that they have been refused meanwhile, can have filled the pool.
 */
static void compete_for_room(void *arg)
{
	struct rig *rig = arg;

	for (int offers = sim_between(1, 4); offers--;) {
		int crowd = room_in_use(), drawn = errands.count;

		for_each_errand (errand)
			crowd += !errand->offered_at;
		if (sim_one_in(4))
			errand_schedule(errand_draw(rig, &team, rest), sim_pick(0, QUAY_US(30)), 0);
		else if (!offer_task(rig))
			sim_check(crowd + errands.count - drawn > (int)rig->config.max_queued,
			          "bounded: a task was refused with room to spare");
	}
}

static void expect_exact_room(struct rig *rig)
{
	while (offer_task(rig))
		;
	sim_check(room_in_use() == (int)rig->config.max_queued,
	          "bounded: a queue for %zu tasks is full with %d", rig->config.max_queued, room_in_use());
}

static void cancel_some(void *unused)
{
	(void)unused;
	for (int count = sim_between(1, 3); count--;)
		errand_cancel(any_errand());
	if (team.group && sim_one_in(4))
		team_cancel(&team);
}

/* Only a `done` that is not a port's needs a worker. */
static void expect_dropped_tasks_back(void)
{
	if (team.port)
		quay_port_dispatch(team.port);
	for_each_errand (errand) {
		if (!errand->is_cancelled && (!errand->deadline || errand->deadline == expiry))
			continue;
		errand_poll(errand);
		sim_check(errand->is_back || (errand->has_done && !team.port),
		          "no stranding: a task that will not run waits for a worker");
	}
}

static void pass_deadline(void)
{
	uint64_t now = quay_now();

	sim_sleep(expiry > now ? expiry - now : 0);
	sim_settle(SHED_TIME);
	expiry = quay_now() + SHELF_LIFE;
}

/* The pool takes exactly its bound, whatever timers it has, and again after each cancel and deadline. */
void scenario_room(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };

	rig->config.max_queued = (size_t)sim_between(1, 8);
	/* It would look at the stuck workers again and again. */
	rig->config.stall_timeout = 0;
	form_team(rig, sim_one_in(4));
	block_workers(rig, rig->config.max_threads);
	expiry = quay_now() + SHELF_LIFE;
	for (int rounds = sim_between(1, 3); rounds--;) {
		cast_add(&cast, 2, compete_for_room, rig);
		cast_join(&cast);
		expect_exact_room(rig);
		if (sim_one_in(3)) {
			pass_deadline();
		} else {
			cast_add(&cast, sim_between(1, 2), cancel_some, rig);
			cast_join(&cast);
		}
		if (sim_one_in(2))
			expect_exact_room(rig);
		/* The manager may have a timer in hand. */
		sim_settle(0);
		expect_dropped_tasks_back();
	}
	cast_add(&cast, sim_one_in(3), act_as_stopper, rig);
	sim_count_add(&rig->gate, 1);
	cast_join(&cast);
	if (team.port) {
		sim_settle(rig_patience(rig));
		quay_port_dispatch(team.port);
	}
	finish_team(rig);
}

/* ---- Waiting for timers ---- */

static struct team households[MAX_ERRANDS];

/* No worker is free for the timer, or for a follower of it, and there is no room for either. */
static void await_timer(struct errand *parent)
{
	static struct team nobody;
	struct team *household = &households[parent - errands.all];

	*household = (struct team){ 0 };
	if (sim_one_in(2))
		form_group(household);
	if (sim_one_in(4))
		sim_check(quay_strand_create(parent->rig->pool, &household->strand) == 0,
		          "a strand was not created");

	struct errand *timer = errand_draw(parent->rig, household, rest), *follower = NULL;
	timer->task->group = household->group;
	errand_set_done(timer, household->group && sim_one_in(2));
	errand_schedule(timer, sim_pick(0, QUAY_US(50), QUAY_MS(1)), 0);
	if (household->group && sim_one_in(3)) {
		errand_set_done(follower = errand_draw(parent->rig, &nobody, rest), false);
		errand_follow(follower, household);
	}
	/* Then no worker is free for its `done` either. */
	if (sim_one_in(4))
		errand_cancel(timer);
	if (household->group)
		team_await(household);
	errand_await(timer);
	if (follower)
		errand_await(follower);
	sim_check(quay_group_destroy(household->group) == 0 && quay_strand_destroy(household->strand) == 0,
	          "a group or a strand is busy with no task out");
}

static void keep_pool_full(void *rig)
{
	for (int count = sim_between(2, 4); count--;)
		errand_submit_wait(errand_draw(rig, &team, await_timer), QUAY_FOREVER);
}

/* Every worker waits for a timer, behind a full queue of tasks that will do the same. */
void scenario_overload(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };

	rig->config.max_queued = (size_t)sim_between(0, 2);
	form_team(rig, false);
	cast_add(&cast, 2, keep_pool_full, rig);
	cast_add(&cast, sim_one_in(6), act_as_stopper, rig);
	cast_join(&cast);
	/* Only its parent waits for a timer, as that is who frees the timer's group. */
	for_each_errand (errand)
		if (errand->team == &team)
			errand_await(errand);
	sim_check(quay_pool_drain(rig->pool, QUAY_FOREVER) == 0, "a drain failed");
	finish_team(rig);
}

/* ---- Waiting for room ---- */

static uint64_t draw_timeout(void)
{
	return sim_pick(0, QUAY_US(10), QUAY_US(300), QUAY_FOREVER, QUAY_FOREVER);
}

/* A strand's task must not wait for ever, since the pool may be full of those behind it. */
static void submit_from_inside(struct errand *parent)
{
	errand_submit_wait(errand_draw(parent->rig, &team, do_a_little),
	                   parent->on_strand ? QUAY_US(10) : draw_timeout());
}

static void submit_patiently(void *rig)
{
	for (int count = sim_between(1, 4); count--;) {
		errand_submit_wait(errand_draw(rig, &team, sim_one_in(3) ? submit_from_inside : do_a_little),
		                   draw_timeout());
		meddle();
	}
}

static void wait_for_one_place(void *rig)
{
	errand_submit_wait(errand_draw(rig, &team, rest), QUAY_FOREVER);
	sim_count_add(&((struct rig *)rig)->arrived, 1);
}

/* With every worker stuck, the room of a task that is cancelled or shed goes to a waiter. */
static void hand_room_to_waiter(struct rig *rig)
{
	struct cast cast = { 0 };
	bool is_shed = sim_one_in(2);

	block_workers(rig, rig->config.max_threads);
	for (size_t i = 0; i < rig->config.max_queued; i++) {
		struct errand *errand = errand_draw(rig, &team, rest);

		errand->task->deadline = is_shed && !i ? quay_now() + sim_pick(QUAY_US(5), QUAY_MS(1)) : 0;
		errand_submit(errand);
	}
	cast_add(&cast, 1, wait_for_one_place, rig);
	maybe_pause();
	if (!is_shed)
		errand_cancel(&errands.all[0]);
	sim_check(sim_count_reaches(&rig->arrived, rig->config.max_threads + 1, SHED_TIME),
	          "no stranding: room was left unused");
	cast_join(&cast);
}

void scenario_task_waiters(void)
{
	struct rig *rig = rig_draw(1, 2);
	struct cast cast = { 0 };

	rig->config.max_queued = (size_t)sim_between(0, 2);
	form_team(rig, false);
	errands.done_may_exit = true;
	if (rig->config.max_queued && sim_one_in(2))
		hand_room_to_waiter(rig);
	cast_add(&cast, sim_between(2, 3), submit_patiently, rig);
	cast_add(&cast, sim_one_in(3), act_as_stopper, rig);
	maybe_pause();
	sim_count_add(&rig->gate, 1);
	cast_join(&cast);
	finish_team(rig);
}
