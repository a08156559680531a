/*
 * Each ready connection gets a turn as a non-blocking job. If the turn ends at a request that blocks, the
 * connection leaves with a blocking job, which runs on the same thread if another has a CPU to take over.
 *
 * Sockets are edge-triggered and never re-armed, so an event for a connection that is away must not be lost.
 * The selector marks it as missed, and the job then returns the connection through the inbox.
 */
#include "selector.h"

#include "connection.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

#define EVENTS_PER_WAIT 256

/* A connection is closed at most this long after its deadline. */
#define SWEEP_TIME QUAY_MS(250)

enum place {
	PLACE_HOME,
	PLACE_AWAY,   /* with a blocking job, or in the inbox */
	PLACE_MISSED, /* the same, and an event has come since */
};

struct client {
	struct selector *selector;
	_Atomic enum place place;
	struct client *next_in_inbox;
	/* The selector's, wherever the connection is: */
	LIST_ENTRY(client) in_all;
	STAILQ_ENTRY(client) in_ready;
	bool is_watched, is_ready;
	uint32_t events;
	struct connection connection;
};

struct selector {
	struct server *server;
	struct quay_source *source;
	int epoll_fd, wake_fd;
	_Atomic(struct client *) inbox;
	/* The producer's. Quay passes them from thread to thread, so they need no lock. */
	LIST_HEAD(, client) all;
	STAILQ_HEAD(, client) ready;
	struct client *needs_thread;
	uint64_t now, next_sweep;
	bool is_draining;
};

void selector_wake(struct selector *selector)
{
	eventfd_write(selector->wake_fd, 1);
}

static void post_to_inbox(struct client *client)
{
	struct selector *selector = client->selector;
	struct client *first = atomic_load_explicit(&selector->inbox, memory_order_relaxed);

	do
		client->next_in_inbox = first;
	while (!atomic_compare_exchange_weak_explicit(&selector->inbox, &first, client, memory_order_release,
	                                              memory_order_relaxed));
	if (!first)
		selector_wake(selector);
}

static void set_place(struct client *client, enum place place)
{
	atomic_store_explicit(&client->place, place, memory_order_relaxed);
}

/* Gives the place that it was in: `from`, if it has moved. */
static enum place move(struct client *client, enum place from, enum place to)
{
	atomic_compare_exchange_strong_explicit(&client->place, &from, to, memory_order_acq_rel,
	                                        memory_order_acquire);
	return from;
}

static void drop(struct client *client)
{
	if (client->is_watched)
		LIST_REMOVE(client, in_all);
	connection_close(&client->connection);
	free(client);
}

/* ---- The jobs ---- */

static void take_turn(void *arg)
{
	struct client *client = arg;

	connection_note_events(&client->connection, client->events);
	client->events = 0;
	switch (connection_advance(&client->connection, client->selector->now)) {
	case NEED_EVENT:
		break;
	case NEED_TURN:
		set_place(client, PLACE_AWAY);
		post_to_inbox(client);
		break;
	case NEED_THREAD:
		set_place(client, PLACE_AWAY);
		client->selector->needs_thread = client;
		break;
	case NEED_CLOSE:
		drop(client);
		break;
	}
}

static void run_blocking(void *arg)
{
	struct client *client = arg;

	if (connection_run_blocking(&client->connection) == NEED_TURN ||
	    move(client, PLACE_AWAY, PLACE_HOME) == PLACE_MISSED)
		post_to_inbox(client);
}

/* ---- The source ---- */

static void make_ready(struct client *client)
{
	set_place(client, PLACE_HOME);
	if (!client->is_ready)
		STAILQ_INSERT_TAIL(&client->selector->ready, client, in_ready);
	client->is_ready = true;
}

static int watch(struct selector *selector, int fd, uint32_t events, struct client *client)
{
	struct epoll_event event = { events | EPOLLET, { client } };

	return epoll_ctl(selector->epoll_fd, EPOLL_CTL_ADD, fd, &event) ? -errno : 0;
}

static void empty_inbox(struct selector *selector)
{
	struct client *next = atomic_exchange_explicit(&selector->inbox, NULL, memory_order_acquire);

	for (struct client *client; (client = next);) {
		next = client->next_in_inbox;
		if (!client->is_watched) {
			if (watch(selector, client->connection.fd, EPOLLIN | EPOLLOUT | EPOLLRDHUP, client)) {
				drop(client);
				continue;
			}
			LIST_INSERT_HEAD(&selector->all, client, in_all);
			client->is_watched = true;
		}
		make_ready(client);
	}
}

/* Gives a turn to each connection that may have to close. */
static void sweep(struct selector *selector)
{
	struct client *client;

	LIST_FOREACH (client, &selector->all, in_all)
		if (atomic_load_explicit(&client->place, memory_order_acquire) == PLACE_HOME &&
		    (selector->is_draining || selector->now >= client->connection.deadline))
			make_ready(client);
	selector->next_sweep = selector->now + SWEEP_TIME;
}

static int milliseconds_until(uint64_t deadline, uint64_t now)
{
	return (int)howmany(deadline - MIN(now, deadline), QUAY_MS(1));
}

static void wait_for_events(struct selector *selector)
{
	struct epoll_event events[EVENTS_PER_WAIT];
	int timeout =
	        LIST_EMPTY(&selector->all) ? -1 : milliseconds_until(selector->next_sweep, selector->now);
	int count = epoll_wait(selector->epoll_fd, events, EVENTS_PER_WAIT, timeout);

	selector->now = quay_now();
	for (int i = 0; i < count; i++) {
		struct client *client = events[i].data.ptr;

		if (!client)
			continue;
		client->events |= events[i].events;
		if (move(client, PLACE_AWAY, PLACE_MISSED) == PLACE_HOME)
			make_ready(client);
	}

	/* Acquire, and ahead of the inbox: the acceptor has posted its last connection by then. */
	if (!selector->is_draining &&
	    atomic_load_explicit(&selector->server->draining, memory_order_acquire)) {
		selector->is_draining = true;
		selector->next_sweep = 0;
	}
	empty_inbox(selector);
	if (selector->now >= selector->next_sweep)
		sweep(selector);
}

static enum quay_yield produce(struct quay_source *source, struct quay_job *job, void *user)
{
	struct selector *selector = user;
	struct client *client;

	(void)source;
	if ((client = selector->needs_thread)) {
		selector->needs_thread = NULL;
		*job = (struct quay_job){ run_blocking, client };
		return QUAY_YIELD_BLOCKING;
	}
	if ((client = STAILQ_FIRST(&selector->ready))) {
		STAILQ_REMOVE_HEAD(&selector->ready, in_ready);
		client->is_ready = false;
		*job = (struct quay_job){ take_turn, client };
		return QUAY_YIELD_NON_BLOCKING;
	}
	if (selector->is_draining && LIST_EMPTY(&selector->all))
		return QUAY_YIELD_END;
	wait_for_events(selector);
	return QUAY_YIELD_AGAIN;
}

static void refused(struct quay_job job, int error, void *user)
{
	struct client *client = job.arg;

	(void)error;
	(void)user;
	connection_shed(&client->connection);
	make_ready(client);
}

/* ---- The owner ---- */

int selector_start(struct server *server, struct selector **selector)
{
	static const struct quay_source_ops ops = { produce, refused };
	struct selector *fresh = *selector = malloc(sizeof(*fresh));
	if (!fresh)
		return -ENOMEM;

	*fresh = (struct selector){ .server = server, .wake_fd = -1 };
	STAILQ_INIT(&fresh->ready);
	if ((fresh->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    (fresh->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
		return -errno;

	/* Each write to an eventfd is an edge, so it need never be read. */
	int error = watch(fresh, fresh->wake_fd, EPOLLIN, NULL);
	if (error || (error = quay_source_start(server->pool, "selector", &ops, fresh, &fresh->source)))
		return error;
	if ((error = watch(fresh, quay_source_fd(fresh->source), EPOLLIN, NULL))) {
		/* It cannot hear the stop, so it must not be left waiting. */
		while (quay_source_stop(fresh->source, SWEEP_TIME))
			selector_wake(fresh);
	}
	return error;
}

void selector_adopt(struct selector *selector, int fd)
{
	struct client *client = malloc(sizeof(*client));

	if (!client) {
		close(fd);
		return;
	}
	*client = (struct client){ .selector = selector };
	connection_open(&client->connection, selector->server, fd);
	post_to_inbox(client);
}

bool selector_await_end(struct selector *selector, uint64_t deadline)
{
	struct pollfd ended = { quay_source_fd(selector->source), POLLIN, 0 };

	return poll(&ended, 1, milliseconds_until(deadline, quay_now())) == 1;
}

void selector_free(struct selector *selector)
{
	if (!selector)
		return;
	empty_inbox(selector);
	for (struct client *client = LIST_FIRST(&selector->all), *next; client; client = next) {
		next = LIST_NEXT(client, in_all);
		drop(client);
	}
	close(selector->wake_fd);
	close(selector->epoll_fd);
	free(selector);
}
