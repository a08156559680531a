/*
 * Telling listeners about changes of state. All calls are made with the control lock.
 *
 * Changes queue up, and one thread at a time delivers them with the lock released. So listeners hear them
 * in order whoever makes them, and may call back into the pool.
 */
#pragma once

#include "pool/control.h"

#include <quay/pool.h>

/* A start waits until all is delivered, so at most one life's changes are pending. */
#define MAX_PENDING_CHANGES 4

struct listener;

struct listeners {
	struct listener *first;
	struct listener *calling; /* the one that is running now */
	bool delivering;
	pthread_t deliverer;
	int pending_count;
	struct {
		enum quay_state state;
		int error;
	} pending[MAX_PENDING_CHANGES];
};

int listeners_add(struct listeners *listeners, quay_listener fn, void *user);
int listeners_remove(struct listeners *listeners, struct control *control, quay_listener fn, void *user);
void listeners_destroy(struct listeners *listeners);

/* Delivers the change, or leaves it to the thread that is delivering an earlier one. */
void listeners_announce(struct listeners *listeners, struct control *control, struct quay_pool *pool,
                        enum quay_state state, int error);

static inline bool listeners_are_busy(const struct listeners *listeners)
{
	return listeners->delivering;
}

static inline bool listeners_called_us(const struct listeners *listeners)
{
	return listeners->delivering && pthread_equal(listeners->deliverer, pthread_self());
}
