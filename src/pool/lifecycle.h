/* A pool's state, and the calls that change it or wait for it. */
#pragma once

#include "pool/listeners.h"

struct lifecycle {
	_Atomic enum quay_state state; /* written with the control lock */
	uint64_t lives_ended;          /* by a stop or a failed start */
	int start_error;               /* of the last start */
	bool manager_is_joinable;
	struct listeners listeners;
};

static inline enum quay_state lifecycle_state(const struct lifecycle *lifecycle)
{
	return atom_load(&lifecycle->state, acquire);
}

/* Stops the pool, and waits until no control call is left in it. */
int lifecycle_stop_for_good(struct quay_pool *pool);
void lifecycle_destroy(struct lifecycle *lifecycle);
