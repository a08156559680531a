/*
 * A libuv loop that offloads blocking lookups. Their results come back through a port, on the loop's thread.
 * One lookup hangs, and a timer of the loop's cancels it.
 */
#include <quay/quay.h>

#include <stdio.h>
#include <uv.h>

#define LOOKUPS 100
#define HANGING_KEY 13

struct lookup {
	struct quay_task task;
	int key, value;
	bool is_answered;
};

static struct lookup lookups[LOOKUPS];
static struct quay_port *port;
static uv_poll_t port_watcher;
static uv_timer_t patience;

/* Only the loop's thread touches these. */
static int returned, answered, wake_ups, faults;

/* On a worker. */
static void look_up(struct quay_task *task)
{
	struct lookup *lookup = (struct lookup *)task;

	lookup->is_answered = quay_sleep(lookup->key == HANGING_KEY ? QUAY_FOREVER : QUAY_MS(10)) == 0;
	lookup->value = lookup->key * lookup->key;
}

/* On the loop, inside quay_port_dispatch(). */
static void answer(struct quay_task *task, int status)
{
	struct lookup *lookup = (struct lookup *)task;

	faults += quay_current_pool() != NULL;
	if (status == 0 && lookup->is_answered) {
		faults += lookup->value != lookup->key * lookup->key;
		answered++;
	}
	if (++returned == LOOKUPS) {
		uv_close((uv_handle_t *)&port_watcher, NULL);
		uv_close((uv_handle_t *)&patience, NULL);
	}
}

static void on_port_readable(uv_poll_t *watcher, int status, int events)
{
	(void)watcher, (void)events;
	faults += status != 0;
	wake_ups++;
	quay_port_dispatch(port);
}

static void give_up(uv_timer_t *timer)
{
	(void)timer;
	quay_task_cancel(&lookups[HANGING_KEY].task);
}

int main(void)
{
	uv_loop_t *loop = uv_default_loop();
	struct quay_pool *pool;

	if (!loop || quay_pool_create(NULL, &pool) || quay_port_create(&port) ||
	    uv_poll_init(loop, &port_watcher, quay_port_fd(port)) ||
	    uv_poll_start(&port_watcher, UV_READABLE, on_port_readable) || uv_timer_init(loop, &patience) ||
	    uv_timer_start(&patience, give_up, 50, 0))
		return 1;

	for (int key = 0; key < LOOKUPS; key++) {
		lookups[key] = (struct lookup){ .task = { .run = look_up, .done = answer, .port = port },
			                        .key = key };
		if (quay_task_submit(pool, &lookups[key].task))
			return 1;
	}
	uv_run(loop, UV_RUN_DEFAULT);

	printf("%d of %d lookups answered, in %d wake-ups of the loop\n", answered, LOOKUPS, wake_ups);
	faults += uv_loop_close(loop) || quay_pool_destroy(pool) || quay_port_destroy(port);
	return answered == LOOKUPS - 1 && !faults ? 0 : 1;
}
