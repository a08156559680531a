#include <unistd.h>

#include "spy.h"

SUITE(ports);

static struct gate gate;
static struct spy spies[500];

Test(ports, many_tasks_cost_one_wake_up_and_outlive_their_pool)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_port *port = new_port();
	uint64_t wake_ups;

	cr_assert(!is_readable(port, 0));
	assert_eq(quay_port_dispatch(port), 0);
	for (size_t i = 0; i < COUNT_OF(spies); i++) {
		spies[i].task.port = port;
		assert_ok(quay_task_submit(pool, called_back(&spies[i])));
	}
	destroy(pool);
	assert_eq(spies->dones, 0);
	assert_eq(quay_task_cancel(&spies->task), -EALREADY);
	assert_eq(quay_port_destroy(port), -EBUSY);
	assert_eq(read(quay_port_fd(port), &wake_ups, sizeof(wake_ups)), sizeof(wake_ups));
	assert_eq(wake_ups, 1);
	assert_eq(quay_port_dispatch(port), COUNT_OF(spies));
	for (size_t i = 0; i < COUNT_OF(spies); i++)
		assert_eq(spies[i].done_tid, gettid());
	assert_ok(quay_port_destroy(port));
}

Test(ports, a_cancelled_task_arrives_at_once_and_its_group_waits_for_the_dispatch)
{
	struct quay_pool *pool = held_pool(sized(1, 1), &gate);
	struct quay_port *port = spies->task.port = new_port();
	struct quay_group *group = spies->task.group = new_group();

	assert_ok(quay_task_submit(pool, called_back(spies)));
	assert_ok(quay_task_cancel(&spies->task));
	cr_assert(is_readable(port, 0));
	assert_eq(quay_task_submit(pool, &spies->task), -EBUSY);
	assert_eq(quay_group_wait(group, 0, NULL), -ETIMEDOUT);
	assert_eq(quay_port_dispatch(port), 1);
	cr_assert(!is_readable(port, 0));
	assert_eq(done_status(spies), -ECANCELED);
	assert_eq(group_status(group), -ECANCELED);
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_port_destroy(port));
	gate_open(&gate);
	destroy(pool);
}

static int rounds_left = 5000, in_flight;

static void submit_again_or_close(struct quay_task *task, int status)
{
	if (status == 0 && rounds_left-- > 0 && quay_task_submit(task->user, task) == 0)
		return;
	if (--in_flight == 0)
		spies->status = quay_port_destroy(task->port);
}

Test(ports, a_loop_misses_no_wake_up_and_the_last_done_may_destroy_it)
{
	struct quay_pool *pool = create(sized(2, 2));
	struct quay_port *port = new_port();

	for (; in_flight < 3; in_flight++) {
		spies[in_flight].task =
		        (struct quay_task){ .done = submit_again_or_close, .user = pool, .port = port };
		assert_ok(quay_task_submit(pool, waited(&spies[in_flight])));
	}
	while (in_flight) {
		cr_assert(is_readable(port, PATIENCE));
		assert_le(quay_port_dispatch(port), 3);
	}
	assert_eq(spies[0].runs + spies[1].runs + spies[2].runs, 5003);
	assert_ok(spies->status);
	destroy(pool);
}

static int refuse_descriptors(enum call call)
{
	return call == CALL_DESCRIPTOR ? EMFILE : 0;
}

Test(ports, bad_input_is_refused)
{
	struct quay_port *port;

	assert_eq(quay_port_create(NULL), -EINVAL);
	assert_eq(quay_port_fd(NULL), -EINVAL);
	assert_eq(quay_port_dispatch(NULL), -EINVAL);
	assert_ok(quay_port_destroy(NULL));
	seam_intercept(refuse_descriptors);
	errno = 0;
	assert_eq(quay_port_create(&port), -EMFILE);
	assert_eq(errno, 0);
}
