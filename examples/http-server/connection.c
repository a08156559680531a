#include "connection.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_SIZE 4096

/* With this much unsent, no more requests are taken: a client that does not read cannot use up memory. */
#define OUTPUT_HIGH_WATER 16384

#define LINGER_TIME QUAY_SEC(1)

static uint64_t idle_timeout(const struct connection *connection)
{
	return QUAY_MS(connection->server->options.idle_timeout_ms);
}

void connection_open(struct connection *connection, struct server *server, int fd)
{
	*connection = (struct connection){ .server = server, .fd = fd, .may_read = true };
	connection->deadline = quay_now() + idle_timeout(connection);
	request_reset(&connection->request);
	atomic_fetch_add_explicit(&server->connections, 1, memory_order_relaxed);
}

void connection_close(struct connection *connection)
{
	atomic_fetch_sub_explicit(&connection->server->connections, 1, memory_order_relaxed);
	close(connection->fd);
	request_free(&connection->request);
	buffer_free(&connection->input);
	buffer_free(&connection->output);
}

void connection_note_events(struct connection *connection, uint32_t events)
{
	connection->peer_is_done |= (events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0;
	connection->may_read |= (events & EPOLLIN) || connection->peer_is_done;
}

/* ---- The socket. False means that it is of no more use. ---- */

static bool has_input(const struct connection *connection)
{
	return connection->input.length;
}

static bool has_output(const struct connection *connection)
{
	return connection->output.length || connection->output.failed;
}

static void consume(struct connection *connection, size_t size)
{
	connection->parsed += size;
	if (connection->parsed == connection->input.length) {
		connection->parsed = 0;
		buffer_clear(&connection->input);
	}
}

static bool receive(struct connection *connection)
{
	if (has_input(connection) || !connection->may_read)
		return true;

	char bytes[READ_SIZE];
	ssize_t size = recv(connection->fd, bytes, READ_SIZE, 0);
	/* A short read has emptied the socket, so the next byte brings an event. The end brings no second. */
	connection->may_read = size == READ_SIZE || (size > 0 && connection->peer_is_done);
	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	buffer_add(&connection->input, bytes, (size_t)size);
	return !connection->input.failed;
}

/* Only sending moves the deadline, so a request cannot stay for ever by arriving byte by byte. */
static bool flush(struct connection *connection, uint64_t now)
{
	struct buffer *output = &connection->output;

	if (output->failed)
		return false;
	while (connection->sent < output->length) {
		ssize_t size = send(connection->fd, output->data + connection->sent,
		                    output->length - connection->sent, MSG_NOSIGNAL);
		if (size < 0)
			return errno == EAGAIN;
		connection->sent += (size_t)size;
		connection->deadline = now + idle_timeout(connection);
	}
	connection->sent = 0;
	buffer_clear(output);
	return true;
}

/* ---- Requests ---- */

static void reply(struct connection *connection, struct response *response)
{
	/* A drain still answers the requests that have arrived. */
	bool is_last = server_is_draining(connection->server) && !has_input(connection);
	bool keep_alive = request_keeps_alive(&connection->request) && !is_last;

	response_write(response, &connection->request, keep_alive, &connection->output);
	request_reset(&connection->request);
	if (!keep_alive)
		connection->phase = PHASE_FINISHING;
}

static void answer(struct connection *connection, const struct route *route)
{
	struct response response = { .status = HTTP_STATUS_OK };

	route->handle(&connection->request, &response);
	reply(connection, &response);
}

/* It stops at a request that blocks, and leaves that complete. */
static void answer_input(struct connection *connection)
{
	struct request *request = &connection->request;

	while (connection->phase == PHASE_SERVING && has_input(connection) &&
	       connection->output.length < OUTPUT_HIGH_WATER) {
		consume(connection, request_parse(request, connection->input.data + connection->parsed,
		                                  connection->input.length - connection->parsed));
		if (!request->is_complete)
			return;

		const struct route *route = route_find(request);
		if (route->blocks)
			return;
		answer(connection, route);
	}
}

/* ---- Turns ---- */

static enum need need_for_input(const struct connection *connection)
{
	return has_input(connection) || connection->may_read ? NEED_TURN : NEED_EVENT;
}

static enum need linger(struct connection *connection, uint64_t now)
{
	if (connection->phase == PHASE_FINISHING) {
		connection->phase = PHASE_LINGERING;
		connection->deadline = now + LINGER_TIME;
		shutdown(connection->fd, SHUT_WR);
	}
	consume(connection, connection->input.length - connection->parsed);
	return receive(connection) ? need_for_input(connection) : NEED_CLOSE;
}

static enum need take_turn(struct connection *connection, uint64_t now)
{
	if (!flush(connection, now))
		return NEED_CLOSE;
	if (!has_output(connection) && connection->phase == PHASE_SERVING) {
		if (!receive(connection))
			return NEED_CLOSE;
		answer_input(connection);
		if (!flush(connection, now))
			return NEED_CLOSE;
	}
	if (connection->request.is_complete)
		return NEED_THREAD;
	if (has_output(connection))
		return NEED_EVENT;
	return connection->phase == PHASE_SERVING ? need_for_input(connection) : linger(connection, now);
}

static bool is_between_requests(const struct connection *connection)
{
	return connection->phase == PHASE_SERVING && !connection->request.has_begun &&
	       !has_output(connection);
}

enum need connection_advance(struct connection *connection, uint64_t now)
{
	enum need need = take_turn(connection, now);

	if (need != NEED_THREAD && now >= connection->deadline)
		return NEED_CLOSE;
	if (need == NEED_EVENT && server_is_draining(connection->server) && is_between_requests(connection))
		return NEED_CLOSE;
	return need;
}

enum need connection_run_blocking(struct connection *connection)
{
	answer(connection, route_find(&connection->request));

	uint64_t now = quay_now();
	connection->deadline = now + idle_timeout(connection);
	if (!flush(connection, now) || connection->phase != PHASE_SERVING)
		return NEED_TURN;
	return has_output(connection) ? NEED_EVENT : need_for_input(connection);
}

void connection_shed(struct connection *connection)
{
	reply(connection, &(struct response){ .status = HTTP_STATUS_SERVICE_UNAVAILABLE });
}
