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

#ifdef __cplusplus
}
#endif

#endif
