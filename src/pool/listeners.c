#include "pool/listeners.h"

#include <errno.h>
#include <stdlib.h>

struct listener {
	quay_listener fn; /* NULL once removed, until its call has returned */
	void *user;
	bool is_due; /* it was there when the change being delivered was taken up */
	struct listener *next;
};

int listeners_add(struct listeners *listeners, quay_listener fn, void *user)
{
	struct listener **last = &listeners->first;

	while (*last)
		last = &(*last)->next;
	if (!(*last = malloc(sizeof(**last))))
		return -ENOMEM;
	**last = (struct listener){ .fn = fn, .user = user };
	return 0;
}

static void free_removed(struct listeners *listeners)
{
	for (struct listener **link = &listeners->first, *listener; (listener = *link);) {
		if (listener->fn || listener == listeners->calling) {
			link = &listener->next;
		} else {
			*link = listener->next;
			free(listener);
		}
	}
}

int listeners_remove(struct listeners *listeners, struct control *control, quay_listener fn, void *user)
{
	struct listener *listener = listeners->first;

	while (listener && (listener->fn != fn || listener->user != user))
		listener = listener->next;
	if (!listener)
		return -ENOENT;
	listener->fn = NULL;
	/* The caller may free `user` next. */
	while (listeners->calling == listener && !listeners_called_us(listeners))
		control_wait(control, QUAY_FOREVER);
	free_removed(listeners);
	return 0;
}

void listeners_destroy(struct listeners *listeners)
{
	for (struct listener *listener = listeners->first; listener; listener = listener->next)
		listener->fn = NULL;
	free_removed(listeners);
}

static void deliver(struct listeners *listeners, struct control *control, struct quay_pool *pool,
                    enum quay_state state, int error)
{
	for (struct listener *listener = listeners->first; listener; listener = listener->next)
		listener->is_due = true;

	for (struct listener *listener = listeners->first; listener; listener = listener->next) {
		quay_listener fn = listener->fn;

		if (!fn || !listener->is_due)
			continue;
		listeners->calling = listener;
		control_unlock(control);
		fn(pool, state, error, listener->user);
		control_lock(control);
		listeners->calling = NULL;
		control_notify(control);
	}
	free_removed(listeners);
}

void listeners_announce(struct listeners *listeners, struct control *control, struct quay_pool *pool,
                        enum quay_state state, int error)
{
	listeners->pending[listeners->pending_count].state = state;
	listeners->pending[listeners->pending_count++].error = error;
	if (listeners->delivering)
		return;

	listeners->delivering = true;
	listeners->deliverer = pthread_self();
	for (int i = 0; i < listeners->pending_count; i++)
		deliver(listeners, control, pool, listeners->pending[i].state, listeners->pending[i].error);
	listeners->pending_count = 0;
	listeners->delivering = false;
	control_notify(control);
}
