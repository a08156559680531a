/* Read-copy-update, for what observers read without a lock. */
#pragma once

#include "os/atomic.h"

#include <pthread.h>

/* The first member of anything that is retired, which must come from malloc(). */
struct retired {
	struct retired *next;
};

/* What one writer has unpublished and not yet freed. All zero is empty. The writer serialises calls. */
struct graveyard {
	struct retired *waiting, *reaping;
	unsigned waiting_count;
	pthread_t reaper;
	atomic_bool reaper_is_done;
};

/* A thread's first read takes a lock to register; this does so ahead of time. */
void rcu_attach(void);
void rcu_read_begin(void);
void rcu_read_end(void);

/* Frees `object` once no reader can hold it, and never waits for a reader. */
void graveyard_add(struct graveyard *graveyard, struct retired *object);

/* Frees the rest. No reader of these objects may be left. */
void graveyard_destroy(struct graveyard *graveyard);
