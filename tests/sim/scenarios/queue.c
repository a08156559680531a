/* Exactly once, in order and within the bound. The rig's books do most of the checking. */
#include "scenarios.h"

#define BATCH 256

static void run_submitters(struct rig *rig, int count)
{
	struct cast cast = { 0 };

	cast_add(&cast, count, act_as_submitter, rig);
	cast_add(&cast, sim_one_in(6), act_as_observer, rig);
	cast_join(&cast);
}

void scenario_jobs(void)
{
	struct rig *rig = rig_draw(2, 4);

	rig_start(rig);
	run_submitters(rig, sim_between(1, 3));
	/* A later thread adopts what an earlier one left. */
	if (sim_one_in(3))
		run_submitters(rig, sim_between(1, 2));
	rig_finish(rig);
}

void scenario_order(void)
{
	struct rig *rig = rig_draw(1, 1);

	rig->config.max_queued = sim_pick(3, 4000, 4000);
	rig_start(rig);
	run_submitters(rig, sim_between(2, 3));
	rig_finish(rig);
}

static void fill_pool(void *rig)
{
	for (int offers = sim_between(2, 8); offers--;) {
		enum way way = (enum way)sim_pick(BY_SUBMIT, BY_SUBMIT, BY_SUBMIT, BY_BATCH, BY_TRY);

		offer(rig, way, way == BY_BATCH ? sim_between(2, 3) : 1, wait_at_gate);
	}
}

static void wait_for_room(void *rig)
{
	offer(rig, BY_WAITING, 1, meet);
}

/* No job ends while the submitters compete, so each refusal is judged exactly. */
void scenario_bound(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };

	rig->config.max_queued = (size_t)sim_between(0, 12);
	rig_start(rig);
	cast_add(&cast, sim_between(2, 3), fill_pool, rig);
	cast_join(&cast);
	cast_add(&cast, sim_between(0, 2), wait_for_room, rig);
	maybe_pause();
	sim_count_add(&rig->gate, 1);
	cast_join(&cast);
	rig_finish(rig);
}

static struct sim_count turns, admitted;

static void wait_for_turn(struct rig *rig)
{
	int turn = ++rig->arrived.value;

	sim_count_reaches(&turns, turn, SIM_FOREVER);
}

static void queue_for_room(void *arg)
{
	struct rig *rig = arg;
	int place = rig->barrier_size++;

	offer(rig, BY_WAITING, 1, wait_for_turn);
	sim_check(admitted.value == place, "fair: waiter %d got room as number %d", place, admitted.value);
	sim_count_add(&admitted, 1);
}

static void give_up_on_room(void *rig)
{
	offer(rig, BY_WAITING_BRIEFLY, 1, do_nothing);
	/* If it ended, a later waiter could adopt its record, and its place with that. */
	sim_count_reaches(&admitted, 1, SIM_FOREVER);
}

/* Room comes one place at a time, and goes to the oldest waiter, past any who have given up. */
void scenario_waiters(void)
{
	struct rig *rig = rig_draw(1, 2);
	struct cast cast = { 0 };
	int waiters = sim_between(2, 3), bound = rig->config.max_threads + 1;

	turns.value = admitted.value = 0;
	rig->config.max_queued = 1;
	rig_start(rig);
	offer(rig, BY_BATCH, bound, wait_for_turn);
	for (int i = 0; i < waiters; i++) {
		cast_add(&cast, sim_one_in(3), give_up_on_room, rig);
		cast_add(&cast, 1, queue_for_room, rig);
		sim_settle(QUAY_MS(1));
	}
	for (int i = 1; i <= waiters; i++) {
		sim_count_add(&turns, 1);
		sim_check(sim_count_reaches(&admitted, i, rig_patience(rig)),
		          "no stranding: room was left unused");
	}
	sim_count_add(&turns, bound);
	cast_join(&cast);
	rig_finish(rig);
}

static void wait_for_room_twice(void *rig)
{
	offer(rig, sim_one_in(2) ? BY_WAITING : BY_WAITING_BRIEFLY, 1, do_nothing);
	offer(rig, BY_WAITING, 1, do_nothing);
}

/* At the bound of a deep queue, a waiting submitter holds out for more room than it needs. */
void scenario_deep_queue(void)
{
	struct rig *rig = rig_draw(1, 2);
	struct cast cast = { 0 };

	rig->config.max_queued = 4 * BATCH;
	rig_start(rig);
	offer(rig, BY_BATCH, rig->config.max_threads, wait_at_gate);
	offer(rig, BY_BATCH, 4 * BATCH - sim_between(0, 3), do_nothing);
	cast_add(&cast, 2, wait_for_room_twice, rig);
	maybe_pause();
	sim_count_add(&rig->gate, 1);
	cast_join(&cast);
	rig_finish(rig);
}

static void cross_batches(void *rig)
{
	/* A submitter takes its next batch early, a quarter before the end of this one. */
	offer(rig, BY_BATCH, BATCH * 3 / 4 - 1, do_nothing);
	offer(rig, BY_SUBMIT, 1, do_nothing);
	offer(rig, BY_SUBMIT, 1, do_nothing);
	offer(rig, BY_BATCH, sim_between(BATCH / 4 - 5, BATCH / 4), do_nothing);
	for (int i = 0; i < 5; i++) {
		maybe_pause();
		offer(rig, BY_SUBMIT, 1, sim_one_in(4) ? do_anything : do_nothing);
	}
}

/* Batches are filled, emptied, given back, trimmed and opened again, under workers that are late for them. */
void scenario_recycling(void)
{
	struct rig *rig = rig_draw(1, 3);
	struct cast cast = { 0 };

	rig->config.max_queued = 4000;
	rig->config.queue_capacity = 0;
	rig_start(rig);
	if (sim_one_in(4)) {
		offer(rig, BY_BATCH, 4 * BATCH + 1, do_nothing);
		expect_jobs_to_end(rig);
		if (sim_one_in(2)) {
			sim_settle(QUAY_SEC(1));
			sim_check(sim_bytes_discarded(), "quiet when idle: no memory was given back");
		} else {
			/* The trim comes 200 ms after the batches were taken. */
			sim_sleep(QUAY_MS(200) - (uint64_t)sim_between(0, 100000));
		}
	}
	cast_add(&cast, sim_between(1, 2), cross_batches, rig);
	cross_batches(rig);
	cast_join(&cast);
	rig_finish(rig);
}

static struct chain {
	bool rival_is_queued, rival_has_run;
	int links, links_past_rival;
} chain;

static void add_link(struct rig *rig)
{
	chain.links_past_rival += chain.rival_is_queued && !chain.rival_has_run;
	sim_check(chain.links_past_rival <= 2 * BATCH, "order: a job is starved by a chain of others");
	if (!chain.rival_has_run && (chain.rival_is_queued || ++chain.links < 3 * BATCH))
		offer(rig, BY_SUBMIT, 1, add_link);
}

static void end_chain(struct rig *rig)
{
	(void)rig;
	chain.rival_has_run = true;
}

/* One free worker has a chain of jobs that each submit the next, and must still get to the queue. */
void scenario_fairness(void)
{
	struct rig *rig = rig_draw(2, 2);

	chain = (struct chain){ 0 };
	rig->config.max_queued = 4000;
	rig_start(rig);
	offer(rig, BY_SUBMIT, 1, wait_at_gate);
	sim_check(sim_count_reaches(&rig->arrived, 1, rig_patience(rig)),
	          "no stranding: a job did not start");
	offer(rig, BY_SUBMIT, 1, add_link);
	sim_sleep(sim_pick(QUAY_US(3), QUAY_US(40)));
	offer(rig, BY_SUBMIT, 1, end_chain);
	chain.rival_is_queued = true;
	sim_settle(0);
	sim_count_add(&rig->gate, 1);
	rig_finish(rig);
}

static struct rig *neighbour;

static void pass_to_neighbour(struct rig *rig)
{
	(void)rig;
	offer(neighbour, BY_SUBMIT, 1, do_anything);
}

/* Workers of one pool are submitters of another, and either pool may go first. */
void scenario_two_pools(void)
{
	struct rig *rig = rig_draw(1, 2);

	neighbour = rig_draw(1, 2);
	rig_start(rig);
	rig_start(neighbour);
	for (int i = 0; i < 3; i++) {
		offer(rig, BY_WAITING, 1, pass_to_neighbour);
		offer(neighbour, BY_SUBMIT, 1, do_nothing);
	}
	if (sim_one_in(2)) {
		rig_destroy(rig);
		rig_finish(neighbour);
	} else {
		expect_jobs_to_end(rig);
		rig_destroy(neighbour);
		rig_finish(rig);
	}
}
