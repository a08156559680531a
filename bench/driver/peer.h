/* The adapter between the driver and one executor. Link these two functions with the driver's archive,
 * and the result runs every common workload. */
#ifndef BENCH_PEER_H
#define BENCH_PEER_H

#ifdef __cplusplus
extern "C" {
#endif

/* No process starts more executors than this. */
enum {
	PEER_MAX_POOLS = 16
};

struct peer;
typedef void (*peer_fn)(void *arg);

/* Starts an executor, which lives until the process ends. One that cannot grow takes `max_threads`. */
struct peer *peer_start(int min_threads, int max_threads);

/* Has `fn(arg)` run once. Any thread may call it, the executor's own too. */
void peer_submit(struct peer *peer, peer_fn fn, void *arg);

#ifdef __cplusplus
}
#endif

#endif
