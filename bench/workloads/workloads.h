/* What the common workloads share with each other, and with those of a single executor. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

#include "driver.h"
#include "peer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The most jobs that are submitted and not finished, for every executor alike. */
enum {
	MAX_IN_FLIGHT = 65536
};

/* Starts the executor at the size that the options give. */
static inline struct peer *start_pool(void)
{
	return peer_start((int)option("min_threads", 0), (int)option("max_threads", 0));
}

/* Starts as many as the option `pools` gives, and returns their number. */
static inline size_t start_pools(struct peer *pools[PEER_MAX_POOLS])
{
	size_t count = option("pools", 1);

	if (count < 1 || count > PEER_MAX_POOLS)
		fail("pools must be from 1 to %d", PEER_MAX_POOLS);
	for (size_t i = 0; i < count; i++)
		pools[i] = start_pool();
	return count;
}

/* Starts threads that submit as fast as MAX_IN_FLIGHT lets them. */
void flood_start(struct peer **pools, size_t count);
/* Stops them, and checks that each of their jobs ran once. */
void flood_stop(void);

/* Times `offer` from the call that returns true until its job answers. */
void measure_round_trips(struct peer *pool, bool (*offer)(struct peer *, peer_fn, void *));
bool offer_by_submit(struct peer *pool, peer_fn fn, void *arg);

/* Blocks `threads` threads of the pool, each in a job that is not counted, until gate_open(). */
void gate_close(struct peer *pool, uint64_t threads);
void gate_open(void);

/* An executor's timers, by number. It calls timer_ended() once for each that was armed. */
struct timers {
	void (*arm)(size_t timer, uint64_t delay);
	void (*cancel)(size_t timer);
};
void measure_timers(const struct timers *timers, size_t count);
void timer_ended(size_t timer, bool fired);

/* Times an executor's parallel loop, which calls loop_item() once for each number below `items`. */
void measure_loop(void (*run)(size_t items));
void loop_item(size_t item);

/* The tree of real files, and what reads them. An error fails the run. */
const char *files_root(void);
int open_file(const char *path);
/* Less than `room` only at the end of the file. */
size_t read_fully(int fd, char *bytes, size_t room);
uint64_t checksum(uint64_t sum, const char *bytes, size_t size);

/* ---- What an executor may do in its own way. Each peer_ function has a weak one to fall back on. ---- */

#define WEAK __attribute__((weak))

/* Strands, by number. The fallback is a plain submit, which keeps no order. */
void peer_make_strands(struct peer *pool, size_t count);
void peer_submit_on_strand(struct peer *pool, size_t strand, peer_fn fn, void *arg);

/* Starts a pool, calls usage_begin(), and has every request answered or shed; it may return before they are.
 * The fallback produces on the calling thread, and counts the jobs in flight. */
void peer_serve(uint64_t most_in_flight);
struct request;
/* Sleeps until it arrives. NULL after the last. */
struct request *next_request(void);
bool is_health_check(const struct request *request);
void answer_request(void *request);
void shed_request(void);

/* Waits for room in the pool, and submits waiters_job(). The fallback waits on a semaphore. */
void peer_wait_and_submit(struct peer *pool);
void waiters_job(void *unused);

#ifdef __cplusplus
}
#endif

#endif
