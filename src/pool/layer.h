/* The hooks through which a pool reaches the task layer above it. */
#pragma once

#include <quay/base.h>
#include <stdbool.h>

struct layer_hooks {
	/* `destroy` follows a failed `create` too. */
	int (*create)(struct quay_pool *pool);
	void (*destroy)(struct quay_pool *pool);
	/* Sets aside what one more submitter needs. */
	int (*attach)(struct quay_pool *pool);
	/* Part of each of the manager's rounds, as sched::chore. */
	bool (*chore)(struct quay_pool *pool, uint64_t now, bool stopping, uint64_t *deadline);
	/* An abort has taken this job off the queue. True if it is the layer's, which has then ended it. */
	bool (*drop)(struct quay_pool *pool, struct quay_job job);
};

extern const struct layer_hooks task_layer;
