/* The listening socket, served by a leased thread that deals connections out to the selectors. */
#pragma once

#include "selector.h"

struct acceptor {
	struct server *server;
	struct selector **selectors;
	struct quay_lease *lease;
	int fd;
	int port; /* as bound */
	int turn; /* the selector that gets the next connection */
};

/* NULL, or why it cannot listen. */
const char *acceptor_listen(struct acceptor *acceptor, const struct options *options);

/* 0 or a negative errno. */
int acceptor_start(struct acceptor *acceptor, struct server *server, struct selector **selectors);

/* Ends the thread, if it was started, and closes the socket. */
void acceptor_stop(struct acceptor *acceptor);
