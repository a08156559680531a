/* Each scenario is the first thread of a simulated program, and draws its details from the seed. */
#pragma once

#include "rig.h"

/* X(name, weight): a scenario gets its weight's share of the seeds. Long ones get less. */
#define SCENARIOS(X)       \
	X(jobs, 14)        \
	X(order, 8)        \
	X(bound, 6)        \
	X(deep_queue, 1)   \
	X(recycling, 1)    \
	X(fairness, 1)     \
	X(two_pools, 2)    \
	X(barrier, 12)     \
	X(latecomers, 6)   \
	X(streak, 8)       \
	X(computations, 2) \
	X(spinners, 1)     \
	X(permits, 6)      \
	X(waiters, 8)      \
	X(tries, 3)        \
	X(drain, 5)        \
	X(freeze, 10)      \
	X(leases, 7)       \
	X(resize, 6)       \
	X(interrupts, 5)   \
	X(stop, 12)        \
	X(destroy, 6)      \
	X(source, 5)       \
	X(tasks, 14)       \
	X(recursion, 8)    \
	X(port, 4)         \
	X(timers, 10)      \
	X(orphans, 6)      \
	X(nested, 2)       \
	X(fixed, 2)        \
	X(frozen_tasks, 8) \
	X(room, 4)         \
	X(overload, 4)     \
	X(task_waiters, 4) \
	X(starvation, 1)   \
	X(punctual, 2)     \
	X(sweeps, 10)      \
	X(churn, 1)        \
	X(followers, 8)    \
	X(failure, 4)      \
	X(reschedule, 4)   \
	X(loops, 4)        \
	X(cancels, 6)

#define DECLARE_SCENARIO(name, weight) void scenario_##name(void);
SCENARIOS(DECLARE_SCENARIO)

/* As many jobs as the pool has unleased threads come by all routes, and must all meet. */
void hold_barrier(struct rig *rig);

/* A pool of few CPUs, whose permits are all busy with a run of short jobs. */
struct rig *start_busy_rig(void);

/* Stops or aborts the pool, and may not wait for that. */
void act_as_stopper(void *rig);

/* Takes a lease, runs jobs on it and gives it back. One at a time, in a pool of two threads or more. */
void act_as_tenant(void *rig);
