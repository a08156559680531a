/* Tasks, groups, strands, ports, timers, loops and sources. */
#include "calls.h"
#include "tasks.h"

#include <errno.h>

#define FAR_AWAY QUAY_SEC(100)

/* Enough that starting and stopping the source does not show. */
enum {
	SOURCE_JOBS = 20000
};

static void await_each(const struct wave *wave, int expected)
{
	for (size_t i = 0; i < wave->count; i++) {
		int status;

		MUST(quay_task_wait(&wave->tasks[i], QUAY_FOREVER, &status));
		if (status != expected)
			fail("a task came back with %d, not %d", status, expected);
	}
}

static void submit_and_wait(void *wave)
{
	wave_submit(wave);
	await_each(wave, 0);
}

static void submit_with_room_and_wait(void *argument)
{
	const struct wave *wave = argument;

	for (size_t i = 0; i < wave->count; i++)
		MUST(quay_task_submit_wait(wave->pool, &wave->tasks[i], QUAY_FOREVER));
	await_each(wave, 0);
}

static void schedule_each(const struct wave *wave, uint64_t delay)
{
	for (size_t i = 0; i < wave->count; i++)
		MUST(quay_task_schedule(wave->pool, &wave->tasks[i], delay, 0));
}

static void schedule_and_wait(void *wave)
{
	schedule_each(wave, 1);
	await_each(wave, 0);
}

static void cancel_and_await_each(const struct wave *wave)
{
	for (size_t i = 0; i < wave->count; i++)
		MUST(quay_task_cancel(&wave->tasks[i]));
	await_each(wave, -ECANCELED);
}

static void schedule_and_cancel(void *wave)
{
	schedule_each(wave, FAR_AWAY);
	cancel_and_await_each(wave);
}

static void reschedule_each(void *argument)
{
	const struct wave *wave = argument;

	for (size_t i = 0; i < wave->count; i++)
		MUST(quay_task_reschedule(&wave->tasks[i], FAR_AWAY));
}

static void time_reschedule(const struct load *load)
{
	struct wave wave = wave_of(load->pool, load->items, (struct quay_task){ .run = do_nothing });

	schedule_each(&wave, FAR_AWAY);
	time_line("task_reschedule", reschedule_each, &wave, wave.count);
	cancel_and_await_each(&wave);
}

static void submit_and_cancel_group(void *argument)
{
	const struct wave *wave = argument;
	int status;

	wave_submit(wave);
	MUST(quay_group_cancel(wave->tasks->group));
	MUST(quay_group_wait(wave->tasks->group, QUAY_FOREVER, &status));
}

static void submit_and_fail_group(void *argument)
{
	const struct wave *wave = argument;
	int status;

	wave_submit(wave);
	MUST(quay_group_fail(wave->tasks->group, -EIO));
	MUST(quay_group_wait(wave->tasks->group, QUAY_FOREVER, &status));
	if (status != -EIO)
		fail("a failed group reported %d", status);
}

/* The tasks follow the group in their `user`. A timer keeps it from being empty until every follower is in
 * place. */
static void follow_and_wait(void *argument)
{
	const struct wave *wave = argument;
	struct quay_task leader = { .run = do_nothing, .group = wave->tasks->user };

	MUST(quay_task_schedule(wave->pool, &leader, FAR_AWAY, 0));
	for (size_t i = 0; i < wave->count; i++)
		MUST(quay_task_submit_after(wave->pool, &wave->tasks[i], leader.group));
	MUST(quay_task_cancel(&leader));
	MUST(quay_group_wait(leader.group, QUAY_FOREVER, NULL));
	await_each(wave, 0);
}

static void count_range(size_t begin, size_t end, void *unused)
{
	for (size_t i = begin; i < end; i++)
		tally_job(unused);
}

static void loop_over_items(void *argument)
{
	const struct load *load = argument;

	MUST(quay_parallel_for(load->pool, load->items, 0, count_range, NULL));
}

static void time_loop(struct load *load)
{
	uint64_t total = tally_total() + load->items;

	/* Reading the tally would weigh on a call this short, so only one that is not timed is checked. */
	loop_over_items(load);
	tally_await(total);
	time_line("parallel_for, a loop of empty items", loop_over_items, load, 1);
}

static void make_group(void *unused)
{
	struct quay_group *group;

	(void)unused;
	MUST(quay_group_create(&group));
	MUST(quay_group_destroy(group));
}

static void make_strand(void *pool)
{
	struct quay_strand *strand;

	MUST(quay_strand_create(pool, &strand));
	MUST(quay_strand_destroy(strand));
}

static void make_port(void *unused)
{
	struct quay_port *port;

	(void)unused;
	MUST(quay_port_create(&port));
	MUST(quay_port_destroy(port));
}

struct producer {
	struct quay_pool *pool;
	enum quay_yield kind;
	size_t jobs;
	size_t left;
};

static enum quay_yield produce(struct quay_source *source, struct quay_job *job, void *user)
{
	struct producer *producer = user;

	if (producer->left == 0) {
		MUST(quay_source_fd(source));
		return QUAY_YIELD_END;
	}
	producer->left--;
	*job = (struct quay_job){ .fn = tally_job };
	return producer->kind;
}

static void refused(struct quay_job job, int error, void *user)
{
	(void)job;
	(void)user;
	MUST(error);
}

static void run_source(void *argument)
{
	static const struct quay_source_ops ops = { .produce = produce, .refused = refused };
	struct producer *producer = argument;
	uint64_t total = tally_total() + producer->jobs;
	struct quay_source *source;

	producer->left = producer->jobs;
	MUST(quay_source_start(producer->pool, "bench", &ops, producer, &source));
	tally_await(total);
	MUST(quay_source_stop(source, QUAY_FOREVER));
}

static void time_source(const char *name, const struct load *load, enum quay_yield kind, size_t jobs)
{
	time_line(name, run_source, &(struct producer){ .pool = load->pool, .kind = kind, .jobs = jobs },
	          jobs);
}

static void time_wave(const char *name, void (*call)(void *), const struct load *load, struct quay_task model)
{
	struct wave wave = wave_of(load->pool, load->items, model);

	time_line(name, call, &wave, wave.count);
}

void time_task_calls(struct load *load)
{
	struct quay_task waited = { COUNTED_IN_RUN };
	struct quay_task grouped = { COUNTED_IN_RUN };
	struct quay_task with_done = { COUNTED_IN_DONE };
	struct quay_task on_strand = { COUNTED_IN_DONE };
	struct quay_task to_port = { COUNTED_IN_DONE };

	MUST(quay_group_create(&grouped.group));
	MUST(quay_strand_create(load->pool, &on_strand.strand));
	MUST(quay_port_create(&to_port.port));
	time_wave("task_submit + task_wait, a task", submit_and_wait, load, waited);
	time_wave("task_submit_wait + task_wait, a task", submit_with_room_and_wait, load, waited);
	time_wave("task_submit + done, a task", wave_through_done, load, with_done);
	time_wave("task_schedule, due now + task_wait, a task", schedule_and_wait, load, waited);
	time_wave("task_schedule + task_cancel + task_wait, a task", schedule_and_cancel, load, waited);
	time_reschedule(load);
	time_line("group_create + group_destroy", make_group, NULL, 1);
	time_wave("task_submit + group_wait, a task", wave_through_group, load, grouped);
	time_wave("task_submit + group_cancel + group_wait, a task", submit_and_cancel_group, load, grouped);
	time_wave("task_submit + group_fail + group_wait, a task", submit_and_fail_group, load, grouped);
	time_wave("task_submit_after + task_wait, a task", follow_and_wait, load,
	          (struct quay_task){ COUNTED_IN_RUN, .user = grouped.group });
	time_loop(load);
	time_line("strand_create + strand_destroy", make_strand, load->pool, 1);
	time_wave("task_submit on a strand + done, a task", wave_through_done, load, on_strand);
	time_line("port_create + port_destroy", make_port, NULL, 1);
	time_wave("task_submit + port_fd + port_dispatch, a task", wave_through_port, load, to_port);
	time_source("source_start + source_fd + source_stop", load, QUAY_YIELD_NON_BLOCKING, 1);
	time_source("a source's non-blocking job", load, QUAY_YIELD_NON_BLOCKING, SOURCE_JOBS);
	time_source("a source's blocking job", load, QUAY_YIELD_BLOCKING, SOURCE_JOBS);

	MUST(quay_pool_drain(load->pool, QUAY_FOREVER));
	MUST(quay_group_destroy(grouped.group));
	MUST(quay_strand_destroy(on_strand.strand));
	MUST(quay_port_destroy(to_port.port));
}
