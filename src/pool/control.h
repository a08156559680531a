/* The lock behind a pool's control calls: start, stop, configuration, listeners and leases. */
#pragma once

#include "os/clock.h"
#include "sched/worker.h"

#include <pthread.h>

struct control {
	pthread_mutex_t mutex;
	struct event changed;
	int visitors; /* calls that may sleep with the lock released; destroy waits for them */
};

static inline void control_init(struct control *control)
{
	*control = (struct control){ .mutex = PTHREAD_MUTEX_INITIALIZER };
}

static inline void control_lock(struct control *control)
{
	pthread_mutex_lock(&control->mutex);
}

static inline void control_unlock(struct control *control)
{
	pthread_mutex_unlock(&control->mutex);
}

static inline void control_notify(struct control *control)
{
	event_signal(&control->changed);
}

/* Sleeps on an event that is signalled under the lock. It may return early; false at the deadline. */
static inline bool control_wait_on(struct control *control, struct event *event, uint64_t deadline)
{
	if (deadline_has_passed(deadline))
		return false;

	uint32_t key = event_arm(event);
	control_unlock(control);
	worker_wait(event, key, deadline);
	control_lock(control);
	return true;
}

static inline bool control_wait(struct control *control, uint64_t deadline)
{
	return control_wait_on(control, &control->changed, deadline);
}

/* As lock and unlock, for a call that is counted as a visitor in between. */
static inline void control_enter(struct control *control)
{
	control_lock(control);
	control->visitors++;
}

static inline void control_leave(struct control *control)
{
	control->visitors--;
	control_notify(control);
	control_unlock(control);
}
