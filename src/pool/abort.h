/* What an abort does beyond a stop. All calls are made with the control lock. */
#pragma once

#include <pthread.h>
#include <quay/base.h>

struct abort {
	bool cancelling;
	pthread_t canceller;
};

/* Refuses every submit and interrupts what runs. True if abort_cancel_queued() must follow. */
bool abort_begin(struct quay_pool *pool);

/* Hands the queued jobs to on_cancel, with the lock released. */
void abort_cancel_queued(struct quay_pool *pool);

static inline bool abort_is_cancelling(const struct abort *abort)
{
	return abort->cancelling;
}

static inline bool abort_called_us(const struct abort *abort)
{
	return abort->cancelling && pthread_equal(abort->canceller, pthread_self());
}
