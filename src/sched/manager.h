/*
 * The manager: one thread for each running pool, which does all that a submit must not. It creates, retires
 * and joins workers, follows the machine, watches for stalls, gives memory back and sees a stop through. It
 * sleeps on the scheduler's bell, with a deadline only while it has something to watch.
 */
#pragma once

#include "sched/sched.h"

#include <pthread.h>

#define MANAGER_STARTING 1

/* For what nobody will ring about: a thread that is being scheduled or is exiting, and jobs that wait. */
#define LOOK_AGAIN_TIME QUAY_MS(1)

/* Long enough that a pool under waves of load does not give back pages only to fault them in again. */
#define TRIM_DELAY QUAY_MS(200)

struct sizing {
	struct sched *sched;
	int spawn_error; /* of the last attempt */
	bool is_settled; /* no thread is wanted, or on its way */
	uint64_t next_spawn, last_eviction;
	uint64_t last_count, first_idle_since; /* no parked worker has been idle for longer */
	uint64_t last_try, flag_seen_at;
	uint64_t finished_jobs, still_since;
};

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
	uint64_t next_trap_check, next_trim, next_interrupt, next_stall_check;
};

/* Returns once the first workers are ready. After a failure no thread is left. */
int manager_start(struct manager *manager, struct sched *sched, struct quay_job on_stopped);

/* Once the gate is no longer open: has the workers finish and go, and then calls `on_stopped`. */
void manager_stop(struct manager *manager);

/* For when `on_stopped` has returned, or is about to. */
void manager_join(struct manager *manager);

/* Whether the calling thread is this scheduler's manager or one of its workers. */
bool is_own_thread(const struct sched *sched);
bool is_manager(const struct sched *sched);

/* The steps of the manager's round. Each returns when it wants to be called again. */
uint64_t sizing_adjust(struct sizing *self, bool stopping, uint64_t now, uint64_t deadline);
uint64_t stalls_check(struct sched *sched, uint64_t *due, uint64_t now);
uint64_t trim_memory(struct sched *sched, uint64_t *due, uint64_t now);
