/* What all parts of the server share. */
#pragma once

#include "options.h"

#include <quay/quay.h>

#include <stdatomic.h>

struct server {
	struct options options;
	struct quay_pool *pool;
	atomic_bool draining;
	atomic_int connections;
};

static inline bool server_is_draining(const struct server *server)
{
	return atomic_load_explicit(&server->draining, memory_order_relaxed);
}
