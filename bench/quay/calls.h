/* The table of every public call. Each line is the mean time of a call, or of a few that only make sense
 * together, on a pool of `threads` threads. */
#ifndef BENCH_QUAY_CALLS_H
#define BENCH_QUAY_CALLS_H

#include "adapter.h"

#ifdef __cplusplus
extern "C" {
#endif

struct load {
	struct quay_config config; /* that of `pool` */
	struct quay_pool *pool;
	size_t items; /* the jobs or tasks that go in at once */
};

/* Reports the time of one `call(arg)`, shared among the `items` that it handles. */
static inline void time_line(const char *name, void (*call)(void *), void *arg, size_t items)
{
	report(name, time_call(call, arg) / (double)items);
}

void time_pool_calls(struct load *load);
void time_job_calls(struct load *load);
void time_task_calls(struct load *load);
void time_cpp_calls(struct load *load);

#ifdef __cplusplus
}
#endif

#endif
