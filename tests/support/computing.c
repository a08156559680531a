#include "computing.h"

#include <unistd.h>

#include "check.h"
#include "pools.h"

#define BURST_JOBS 60
/* The burst outlasts several of the kernel's time slices, or even unlimited jobs would run one by one. */
#define BURST_JOB_TIME QUAY_MS(1)
#define STEP_TIME QUAY_US(50)

void compute_for(uint64_t time)
{
	int tid = gettid();

	for (uint64_t end = cpu_time_of(tid) + time; cpu_time_of(tid) < end;)
		continue;
}

struct burst {
	void (*prelude)(void);
	atomic_int now, most, done;
};

static void compute_in_burst(void *arg)
{
	struct burst *burst = arg;

	if (burst->prelude)
		burst->prelude();

	int now = atomic_fetch_add_explicit(&burst->now, 1, memory_order_relaxed) + 1;

	for (int most = 0; most < now && !atomic_compare_exchange_weak_explicit(&burst->most, &most, now,
	                                                                        memory_order_relaxed,
	                                                                        memory_order_relaxed);)
		continue;
	compute_for(BURST_JOB_TIME);
	atomic_fetch_sub_explicit(&burst->now, 1, memory_order_relaxed);
	tick(&burst->done);
}

int most_at_once(struct quay_pool *pool)
{
	return most_at_once_after(pool, NULL);
}

int most_at_once_after(struct quay_pool *pool, void (*prelude)(void))
{
	struct burst burst = { .prelude = prelude };

	submit_many(pool, BURST_JOBS, compute_in_burst, &burst);
	await_eq(ticks(&burst.done), BURST_JOBS);
	return ticks(&burst.most);
}

static void step(void *arg)
{
	struct treadmill *treadmill = arg;

	do {
		compute_for(STEP_TIME);
		tick(&treadmill->steps);
	} while (!ticks(&treadmill->ending) && quay_submit(quay_current_pool(), step, treadmill) != 0);
}

void treadmill_start(struct treadmill *treadmill, struct quay_pool *pool, int jobs)
{
	*treadmill = (struct treadmill){ 0 };
	submit_many(pool, jobs, step, treadmill);
}

void treadmill_await(struct treadmill *treadmill, int steps)
{
	int goal = ticks(&treadmill->steps) + steps;

	await(ticks(&treadmill->steps) >= goal);
}

void treadmill_end(struct treadmill *treadmill, struct quay_pool *pool)
{
	tick(&treadmill->ending);
	drain(pool);
}
