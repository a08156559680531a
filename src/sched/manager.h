/*
 * The manager: one thread for each running pool, which does all that a submit must not. It creates, retires
 * and joins workers, follows the machine, watches for stalls, gives memory back and sees a stop through. It
 * sleeps on the scheduler's bell, with a deadline only while it has something to watch.
 */
#pragma once

#include "sched/sizing.h"

#include <pthread.h>

#define MANAGER_STARTING 1

struct manager {
	struct sched *sched;
	struct quay_job on_stopped;
	pthread_t thread;
	_Atomic int start_result;
	struct event started;
	atomic_bool stopping;

	/* The thread's own. */
	struct sizing sizing;
	int failure;
	uint64_t next_trim, next_interrupt, next_stall_check;
};

/* Returns once the first workers are ready. After a failure no thread is left. */
int manager_start(struct manager *manager, struct sched *sched, struct quay_job on_stopped);

/* Once the gate is no longer open: has the workers finish and go, and then calls `on_stopped`. */
void manager_stop(struct manager *manager);

/* For when `on_stopped` has returned, or is about to. */
void manager_join(struct manager *manager);

/* Whether the calling thread is this scheduler's manager or one of its workers. */
bool is_own_thread(const struct sched *sched);
