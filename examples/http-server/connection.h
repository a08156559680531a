/* HTTP on one non-blocking socket. One thread at a time has a connection; selector.c decides which. */
#pragma once

#include "routes.h"
#include "server.h"

enum phase {
	PHASE_SERVING,
	PHASE_FINISHING, /* the last reply is in the output */
	PHASE_LINGERING, /* it has been sent; closing on unread input would reset it */
};

struct connection {
	struct server *server;
	int fd;
	enum phase phase;
	bool may_read;     /* no read has come up short since the socket was last reported */
	bool peer_is_done; /* the end of the input is behind what has arrived */
	uint64_t deadline;
	struct request request;
	struct buffer input; /* empty between turns, unless pipelined requests wait */
	struct buffer output;
	size_t parsed, sent;
};

enum need {
	NEED_EVENT,  /* nothing, until the socket is reported or the deadline passes */
	NEED_TURN,   /* to go on, after other connections have had a turn */
	NEED_THREAD, /* connection_run_blocking() or connection_shed() */
	NEED_CLOSE,
};

void connection_open(struct connection *connection, struct server *server, int fd);
void connection_close(struct connection *connection);

/* Passes on what edge-triggered epoll reported. */
void connection_note_events(struct connection *connection, uint32_t events);

/* Reads once, answers what does not block, and writes. It never waits. */
enum need connection_advance(struct connection *connection, uint64_t now);

/* Answers the request that blocks. Gives NEED_EVENT or NEED_TURN. */
enum need connection_run_blocking(struct connection *connection);

/* Answers it with 503 instead. The connection then needs a turn. */
void connection_shed(struct connection *connection);
