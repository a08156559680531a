/* An epoll loop over some of the connections, run as a Quay source. */
#pragma once

#include "server.h"

struct selector;

/* 0 or a negative errno. Unless `*selector` is NULL, it must be freed either way. */
int selector_start(struct server *server, struct selector **selector);

/* Takes over an accepted socket. For any thread. */
void selector_adopt(struct selector *selector, int fd);

/* Has it look at the server's state now. */
void selector_wake(struct selector *selector);

/* Waits until a drain has closed its last connection. False at the deadline. */
bool selector_await_end(struct selector *selector, uint64_t deadline);

/* Once the pool has stopped. It closes the connections that are left, and takes NULL. */
void selector_free(struct selector *selector);
