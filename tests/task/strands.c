#include <stdlib.h>

#include "spy.h"

SUITE(strands);

#define STRANDS 8
#define SUBMITTERS 3
#define TASKS_EACH 4000

static struct gate gate;
static struct spy spies[4];

/* Plain fields, which only the strand protects. */
static struct account {
	struct quay_strand *strand;
	int last_of[SUBMITTERS], runs, faults;
	bool is_in_use;
} accounts[STRANDS];

struct entry {
	struct quay_task task;
	int submitter, number;
};

static void post_entry(struct quay_task *task)
{
	struct entry *entry = (struct entry *)task;
	struct account *account = task->user;

	account->faults += account->is_in_use || entry->number <= account->last_of[entry->submitter];
	account->is_in_use = true;
	account->last_of[entry->submitter] = entry->number;
}

static void close_entry(struct quay_task *task, int status)
{
	struct account *account = task->user;

	account->is_in_use = false;
	account->runs += status == 0;
	free(task);
}

static int submit_entries(void *pool)
{
	static atomic_int submitters;
	int self = submitters++, error = 0;
	uint64_t seed = (uint64_t)self;

	for (int number = 1; number <= TASKS_EACH && !error; number++) {
		struct account *account = &accounts[random_below(&seed, STRANDS)];
		struct entry *entry = malloc(sizeof(*entry));

		*entry = (struct entry){ { .run = post_entry,
			                   .done = close_entry,
			                   .user = account,
			                   .strand = account->strand },
			                 self,
			                 number };
		error = quay_task_submit(pool, &entry->task);
	}
	return error;
}

Test(strands, tasks_run_one_at_a_time_and_in_order)
{
	struct quay_pool *pool = create(sized(4, 4));
	struct errand submitters[SUBMITTERS];
	int runs = 0;

	for (int i = 0; i < STRANDS; i++)
		accounts[i].strand = new_strand(pool);
	for (int i = 0; i < SUBMITTERS; i++)
		errand_start(&submitters[i], submit_entries, pool);
	for (int i = 0; i < SUBMITTERS; i++)
		assert_ok(errand_join(&submitters[i]));
	drain(pool);
	for (int i = 0; i < STRANDS; i++) {
		assert_eq(accounts[i].faults, 0);
		assert_ok(quay_strand_destroy(accounts[i].strand));
		runs += accounts[i].runs;
	}
	assert_eq(runs, SUBMITTERS * TASKS_EACH);
	assert_eq(stats(pool).completed, runs);
	destroy(pool);
}

static struct quay_strand *blocked_strand(struct quay_pool *pool)
{
	struct quay_strand *strand = new_strand(pool);

	for (size_t i = 0; i < COUNT_OF(spies); i++)
		spies[i].task = (struct quay_task){ .run = spy_run, .strand = strand };
	spies->gate = &gate;
	assert_ok(quay_task_submit(pool, &spies->task));
	await_eq(gate_arrived(&gate), 1);
	return strand;
}

Test(strands, a_blocked_one_holds_one_thread_and_its_backlog_is_bounded)
{
	struct quay_config config = sized(2, 2);

	config.max_queued = 1;

	struct quay_pool *pool = create(config);
	struct quay_strand *strand = blocked_strand(pool);

	assert_ok(quay_task_submit(pool, &spies[1].task));
	assert_ok(in_job(pool, call_interrupt_fd, NULL) < 0);
	await_eq(stats(pool).completed, 1);
	assert_ok(quay_task_submit(pool, &spies[2].task));
	assert_eq(quay_task_submit(pool, &spies[3].task), -EAGAIN);
	assert_stays(spies[1].runs, 0);
	assert_eq(quay_strand_destroy(strand), -EBUSY);
	gate_open(&gate);
	assert_ok(task_status(&spies[2].task));
	assert_ok(quay_strand_destroy(strand));
	destroy(pool);
}

Test(strands, a_cancelled_task_leaves_the_line_at_once)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_strand *strand = blocked_strand(pool);

	for (int i = 1; i < 4; i++)
		assert_ok(quay_task_submit(pool, &spies[i].task));
	assert_ok(quay_task_cancel(&spies[2].task));
	assert_eq(task_status(&spies[2].task), -ECANCELED);
	assert_eq(quay_pool_stop(pool, 0), -ETIMEDOUT);
	gate_open(&gate);
	assert_ok(call_join(pool));
	assert_eq(spies[3].run_order, spies[1].run_order + 1);
	assert_eq(stats(pool).completed, 3);
	assert_eq(stats(pool).cancelled, 1);
	destroy(pool);
	assert_ok(quay_strand_destroy(strand));
}

Test(strands, the_done_of_a_cancelled_task_keeps_its_turn)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_strand *strand = blocked_strand(pool);

	assert_ok(quay_task_submit(pool, called_back(&spies[1])));
	assert_ok(quay_task_schedule(pool, called_back(&spies[2]), AN_HOUR, 0));
	assert_ok(quay_task_cancel(&spies[1].task));
	assert_ok(quay_task_cancel(&spies[2].task));
	assert_stays(spies[1].dones + spies[2].dones, 0);
	gate_open(&gate);
	assert_eq(done_status(&spies[1]), -ECANCELED);
	assert_eq(done_status(&spies[2]), -ECANCELED);
	assert_ok(quay_strand_destroy(strand));
	destroy(pool);
}

static void destroy_strand(struct quay_task *task, int status)
{
	spy_done(task, status ? status : quay_strand_destroy(task->strand));
}

Test(strands, the_last_done_may_destroy_it)
{
	struct quay_pool *pool = create(sized(2, 2));

	spies->task = (struct quay_task){ .done = destroy_strand, .strand = new_strand(pool) };
	assert_ok(quay_task_submit(pool, waited(spies)));
	assert_ok(done_status(spies));
	destroy(pool);
}

static atomic_int enough;

static void go_round_again(struct quay_task *task, int status)
{
	if (enough || quay_task_submit(quay_current_pool(), task))
		spy_done(task, status);
}

Test(strands, one_that_never_runs_dry_starves_nobody)
{
	struct quay_pool *pool = create(sized(1, 1));

	spies->task = (struct quay_task){ .done = go_round_again, .strand = new_strand(pool) };
	assert_ok(quay_task_submit(pool, waited(spies)));
	await(spies->runs > 1000);
	assert_ok(quay_submit(pool, tick, &enough));
	assert_ok(done_status(spies));
	assert_ok(quay_strand_destroy(spies->task.strand));
	destroy(pool);
}

Test(strands, bad_input_is_refused)
{
	struct quay_pool *pool = create(sized(1, 1)), *another = create(sized(1, 1));
	struct quay_strand *strand;

	assert_eq(quay_strand_create(NULL, &strand), -EINVAL);
	assert_eq(quay_strand_create(pool, NULL), -EINVAL);
	assert_ok(quay_strand_destroy(NULL));
	spies->task.strand = new_strand(pool);
	assert_eq(quay_task_submit(another, waited(spies)), -EINVAL);
	assert_eq(quay_task_schedule(another, waited(spies), 0, 0), -EINVAL);
	assert_ok(quay_task_schedule(pool, waited(spies), AN_HOUR, 0));
	assert_eq(quay_strand_destroy(spies->task.strand), -EBUSY);
	destroy(pool);
	destroy(another);
	assert_ok(quay_strand_destroy(spies->task.strand));
}
