/* Groups, strands, ports and timers, in the shapes that their peers run. */
#include "tasks.h"
#include "workloads.h"

#include <poll.h>

void count_run(struct quay_task *task)
{
	tally_job(task);
}

void do_nothing(struct quay_task *task)
{
	(void)task;
}

void count_done(struct quay_task *task, int status)
{
	MUST(status);
	tally_job(task);
}

struct wave wave_of(struct quay_pool *pool, size_t count, struct quay_task model)
{
	struct wave wave = { .pool = pool, .tasks = allocate(count, sizeof(model)), .count = count };

	for (size_t i = 0; i < count; i++)
		wave.tasks[i] = model;
	return wave;
}

void wave_submit(const struct wave *wave)
{
	for (size_t i = 0; i < wave->count; i++)
		MUST(quay_task_submit(wave->pool, &wave->tasks[i]));
}

void wave_through_done(void *argument)
{
	const struct wave *wave = argument;
	uint64_t total = tally_total() + wave->count;

	wave_submit(wave);
	tally_await(total);
}

static void await_group(struct quay_group *group)
{
	int status;

	MUST(quay_group_wait(group, QUAY_FOREVER, &status));
	MUST(status);
}

void wave_through_group(void *argument)
{
	const struct wave *wave = argument;

	wave_submit(wave);
	await_group(wave->tasks->group);
}

void wave_through_port(void *argument)
{
	const struct wave *wave = argument;
	struct quay_port *port = wave->tasks->port;
	struct pollfd ready = { .fd = MUST(quay_port_fd(port)), .events = POLLIN };

	wave_submit(wave);
	for (size_t left = wave->count; left > 0; left -= (size_t)MUST(quay_port_dispatch(port)))
		poll(&ready, 1, -1);
}

static struct wave start_wave(struct quay_task model)
{
	return wave_of(as_pool(start_pool()), option("jobs", 1), model);
}

WORKLOAD(fan_out)
{
	struct quay_task model = { COUNTED_IN_RUN };

	MUST(quay_group_create(&model.group));

	struct wave wave = start_wave(model);

	measure_waves(wave_through_group, &wave, wave.count);
}

WORKLOAD(port)
{
	struct quay_task model = { COUNTED_IN_DONE };

	MUST(quay_port_create(&model.port));

	struct wave wave = start_wave(model);

	measure_waves(wave_through_port, &wave, wave.count);
}

WORKLOAD(strands)
{
	struct wave wave = start_wave((struct quay_task){ COUNTED_IN_DONE });
	size_t strands = option("strands", 1);

	for (size_t i = 0; i < wave.count; i++) {
		if (i < strands)
			MUST(quay_strand_create(wave.pool, &wave.tasks[i].strand));
		else
			wave.tasks[i].strand = wave.tasks[i - strands].strand;
	}
	measure_waves(wave_through_done, &wave, wave.count);
}

static struct wave pending;

static void end_timer(struct quay_task *task, int status)
{
	timer_ended((size_t)(task - pending.tasks), status == 0);
}

static void arm(size_t timer, uint64_t delay)
{
	MUST(quay_task_schedule(pending.pool, &pending.tasks[timer], delay, 0));
}

static void cancel(size_t timer)
{
	MUST(quay_task_cancel(&pending.tasks[timer]));
}

WORKLOAD(timers)
{
	struct quay_task model = { .run = do_nothing, .done = end_timer };

	pending = wave_of(as_pool(start_pool()), option("timers", 1), model);
	measure_timers(&(struct timers){ .arm = arm, .cancel = cancel }, pending.count);
}
