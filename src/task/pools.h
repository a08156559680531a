/* The list of all pools. A group's tasks may be in any of them, so its cancel visits each. */
#pragma once

#include "task/layer.h"

int pools_add(struct quay_pool *pool);

/* Returns once no thread has the pool pinned. */
void pools_remove(struct quay_pool *pool);

/* No lock is held during `visit`. */
void pools_visit(void (*visit)(struct quay_pool *pool, void *arg), void *arg);
