/* A source that yields what the test sends it through a pipe. */
#ifndef TESTS_FEED_H
#define TESTS_FEED_H

#include "support.h"

struct feed {
	struct quay_source *source;
	int pipe[2];
	atomic_int yielded;  /* calls of produce that found something */
	atomic_int producer; /* the worker that last entered produce */
	atomic_int finder;   /* the worker that last found something */
	atomic_int refusals, last_error;
};

void feed_start(struct feed *feed, struct quay_pool *pool);
/* Returns once the source has picked it up. */
void feed_send(struct feed *feed, enum quay_yield yield, quay_fn fn, void *arg);
/* In the shape of an errand. */
int feed_stop(void *feed);

bool is_readable(int fd);

#endif
