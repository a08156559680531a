#include "spy.h"

#include <poll.h>
#include <unistd.h>

void spy_run(struct quay_task *task)
{
	static atomic_int all_runs;
	struct spy *spy = (struct spy *)task;

	spy->ran_at = quay_now();
	spy->run_order = all_runs++;
	spy->run_tid = gettid();
	spy->runs++;
	if (spy->gate)
		gate_wait(spy->gate);
}

void spy_sleep(struct quay_task *task)
{
	spy_run(task);
	((struct spy *)task)->status = quay_sleep(PATIENCE);
}

void spy_done(struct quay_task *task, int status)
{
	struct spy *spy = (struct spy *)task;

	spy->status = status;
	spy->done_tid = gettid();
	spy->dones++;
}

struct quay_task *waited(struct spy *spy)
{
	if (!spy->task.run)
		spy->task.run = spy_run;
	return &spy->task;
}

struct quay_task *called_back(struct spy *spy)
{
	spy->task.done = spy_done;
	return waited(spy);
}

int task_status(struct quay_task *task)
{
	int status = 1;

	assert_ok(quay_task_wait(task, PATIENCE, &status));
	return status;
}

int group_status(struct quay_group *group)
{
	int status = 1;

	assert_ok(quay_group_wait(group, PATIENCE, &status));
	return status;
}

int done_status(struct spy *spy)
{
	await_eq(spy->dones, 1);
	return spy->status;
}

struct quay_group *new_group(void)
{
	struct quay_group *group;

	assert_ok(quay_group_create(&group));
	return group;
}

struct quay_strand *new_strand(struct quay_pool *pool)
{
	struct quay_strand *strand;

	assert_ok(quay_strand_create(pool, &strand));
	return strand;
}

struct quay_port *new_port(void)
{
	struct quay_port *port;

	assert_ok(quay_port_create(&port));
	return port;
}

struct quay_config bounded(int threads, size_t max_queued)
{
	struct quay_config config = sized(threads, threads);

	config.max_queued = max_queued;
	return config;
}

struct quay_pool *held_pool(struct quay_config config, struct gate *gate)
{
	struct quay_pool *pool = create(config);

	hold(pool, gate, config.max_threads);
	return pool;
}

int free_room(struct quay_pool *pool)
{
	static struct spy fillers[1000];
	int room = 0, error = 0;

	while (room < (int)COUNT_OF(fillers) && !(error = quay_task_submit(pool, waited(&fillers[room]))))
		room++;
	assert_eq(error, -EAGAIN);
	for (int i = 0; i < room; i++) {
		assert_ok(quay_task_cancel(&fillers[i].task));
		assert_eq(task_status(&fillers[i].task), -ECANCELED);
	}
	return room;
}

void await_timers_due(struct quay_pool *pool)
{
	await_eq(stats(pool).pending_timers, 0);
	await_all_asleep();
}

void skip_time(struct quay_pool *pool, uint64_t time)
{
	await_all_asleep();
	seam_skip_time(time);
	/* Any change of the settings wakes it. */
	set_idle_timeout(pool, config_of(pool).idle_timeout + 1);
}

int port_status(struct spy *spy)
{
	while (!spy->dones) {
		cr_assert(is_readable(spy->task.port, PATIENCE));
		assert_le(0, quay_port_dispatch(spy->task.port));
	}
	return spy->status;
}

bool is_readable(const struct quay_port *port, uint64_t timeout)
{
	struct pollfd fd = { .fd = quay_port_fd(port), .events = POLLIN };

	return poll(&fd, 1, (int)(timeout / QUAY_MS(1))) == 1;
}

int call_task_wait(void *task)
{
	int status, error = quay_task_wait(task, QUAY_FOREVER, &status);

	return error ? error : status;
}

int call_group_wait(void *group)
{
	int status, error = quay_group_wait(group, QUAY_FOREVER, &status);

	return error ? error : status;
}
