#include "acceptor.h"

#include "response.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* For when descriptors or memory have run out. Connections wait in the backlog meanwhile. */
#define RETRY_TIME QUAY_MS(10)

static bool bind_and_listen(struct acceptor *acceptor, struct addrinfo *address)
{
	int fd = acceptor->fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
	    on = 1;

	/* Accepted sockets inherit TCP_NODELAY. */
	return fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) &&
	       !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) &&
	       !bind(fd, address->ai_addr, address->ai_addrlen) && !listen(fd, SOMAXCONN) &&
	       !getsockname(fd, address->ai_addr, &address->ai_addrlen);
}

const char *acceptor_listen(struct acceptor *acceptor, const struct options *options)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM }, *address;
	char port[NI_MAXSERV];

	snprintf(port, sizeof(port), "%d", options->port);
	if (getaddrinfo(options->address, port, &hints, &address))
		return "that is not an IP address";

	const char *fault = bind_and_listen(acceptor, address) ? NULL : strerror(errno);
	getnameinfo(address->ai_addr, address->ai_addrlen, NULL, 0, port, sizeof(port), NI_NUMERICSERV);
	parse_number(port, 0, UINT16_MAX, &acceptor->port);
	freeaddrinfo(address);
	return fault;
}

static void turn_away(int fd)
{
	struct buffer output = { 0 };

	response_write(&(struct response){ .status = HTTP_STATUS_SERVICE_UNAVAILABLE }, NULL, false, &output);
	send(fd, output.data, output.length, MSG_NOSIGNAL);
	buffer_free(&output);
	close(fd);
}

static void deal_out(struct acceptor *acceptor, int fd)
{
	struct server *server = acceptor->server;

	if (atomic_load_explicit(&server->connections, memory_order_relaxed) >=
	    server->options.max_connections) {
		turn_away(fd);
		return;
	}
	selector_adopt(acceptor->selectors[acceptor->turn], fd);
	acceptor->turn = (acceptor->turn + 1) % server->options.selectors;
}

static bool accept_one(struct acceptor *acceptor)
{
	int fd = accept4(acceptor->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0)
		deal_out(acceptor, fd);
	return fd >= 0 || errno == ECONNABORTED;
}

static void accept_connections(void *arg)
{
	struct acceptor *acceptor = arg;

	while (!quay_interrupted()) {
		struct pollfd fds[] = { { quay_interrupt_fd(), POLLIN, 0 }, { acceptor->fd, POLLIN, 0 } };

		if (accept_one(acceptor))
			continue;
		if (errno == EAGAIN && fds[0].fd >= 0)
			poll(fds, 2, -1);
		else
			quay_sleep(RETRY_TIME);
	}
	/* Those in the backlog have connected already, and may have sent a request. */
	for (int left = SOMAXCONN; left && accept_one(acceptor); left--)
		;
}

int acceptor_start(struct acceptor *acceptor, struct server *server, struct selector **selectors)
{
	int error = quay_lease_acquire(server->pool, "acceptor", 1, QUAY_FOREVER, &acceptor->lease);

	acceptor->server = server;
	acceptor->selectors = selectors;
	return error ? error : quay_lease_run(acceptor->lease, accept_connections, acceptor);
}

void acceptor_stop(struct acceptor *acceptor)
{
	if (acceptor->lease)
		quay_lease_release(acceptor->lease, QUAY_FOREVER);
	close(acceptor->fd);
}
