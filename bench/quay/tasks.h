/* Waves of tasks, for the workloads against peers and for the table of calls. */
#ifndef BENCH_QUAY_TASKS_H
#define BENCH_QUAY_TASKS_H

#include "adapter.h"

/* Tasks that are used again and again. */
struct wave {
	struct quay_pool *pool;
	struct quay_task *tasks;
	size_t count;
};

/* Two ways for a task to be counted: in `run`, or in `done` after a `run` that does nothing. */
#define COUNTED_IN_RUN .run = count_run
#define COUNTED_IN_DONE .run = do_nothing, .done = count_done
void count_run(struct quay_task *task);
void do_nothing(struct quay_task *task);
void count_done(struct quay_task *task, int status);

struct wave wave_of(struct quay_pool *pool, size_t count, struct quay_task model);
void wave_submit(const struct wave *wave);

/* Each submits a wave, and returns when all of it has come back. */
void wave_through_done(void *wave);
void wave_through_group(void *wave);
void wave_through_port(void *wave);

/* Has the pool compute Fibonacci numbers by fork and join, one after another, until `time`. */
void recurse_until(struct quay_pool *pool, uint64_t time);

#endif
