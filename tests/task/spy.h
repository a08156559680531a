/* A task that records what happens to it, and the steps that the tests of tasks share. */
#ifndef TESTS_SPY_H
#define TESTS_SPY_H

#include "support.h"

#define AN_HOUR QUAY_SEC(3600)

struct spy {
	struct quay_task task;
	struct gate *gate; /* holds `run`, if set */
	atomic_int runs, dones, status;
	atomic_int run_order, run_tid, done_tid;
	_Atomic uint64_t ran_at;
};

void spy_run(struct quay_task *task);
void spy_done(struct quay_task *task, int status);

/* Both set `run` unless it is set, and leave the other fields; the second sets `done` too. */
struct quay_task *waited(struct spy *spy);
struct quay_task *called_back(struct spy *spy);

/* A `run` that ends when it is interrupted, and notes quay_sleep()'s result as its status. */
void spy_sleep(struct quay_task *task);

/* Wait, and give the status. */
int task_status(struct quay_task *task);
int group_status(struct quay_group *group);
int done_status(struct spy *spy);

struct quay_group *new_group(void);
struct quay_strand *new_strand(struct quay_pool *pool);
struct quay_port *new_port(void);

/* A fixed number of threads, and room for `max_queued` tasks beyond them. */
struct quay_config bounded(int threads, size_t max_queued);

/* A pool with all its threads held at `gate`. */
struct quay_pool *held_pool(struct quay_config config, struct gate *gate);

/* How many more tasks a pool takes, up to 1000. No thread may be free. It cancels them again. */
int free_room(struct quay_pool *pool);

/* Waits until no timer is pending, and the manager has handed on those that fell due. */
void await_timers_due(struct quay_pool *pool);

/* Puts the clock forward, and has the pool's manager look at it. */
void skip_time(struct quay_pool *pool, uint64_t time);

/* Waits for a task to arrive at the spy's port, dispatches it, and gives its status. */
int port_status(struct spy *spy);

bool is_readable(const struct quay_port *port, uint64_t timeout);

/* Calls in the shape of an errand, with no timeout, so that a job runs what it waits for. They give the
 * error, or else the status. */
int call_task_wait(void *task);
int call_group_wait(void *group);

#endif
