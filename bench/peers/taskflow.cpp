// Taskflow 4: silent_async for plain jobs, and task groups for fork and join. Only a worker may make a group.
#include "fork_join.h"
#include "workloads.h"

#include <taskflow/taskflow.hpp>

struct peer : tf::Executor {
	using Executor::Executor;
};

static peer *executor;

peer *peer_start(int /*min_threads*/, int max_threads)
{
	return new peer(static_cast<size_t>(max_threads));
}

void peer_submit(peer *peer, peer_fn fn, void *arg)
{
	peer->silent_async([fn, arg] { fn(arg); });
}

static void start_executor()
{
	executor = peer_start(0, static_cast<int>(positive_option("max_threads", 0)));
}

static uint64_t solve_root(solver solve, uint64_t problem)
{
	return executor->async([=] { return solve(problem); }).get();
}

// Two captured words fit inside a std::function, and a third would cost an allocation.
static inline void fork_child(tf::TaskGroup &group, solver solve, uint64_t &problem)
{
	group.silent_async([solve, &problem] { problem = solve(problem); });
}

static inline uint64_t sum_of_two(solver solve, uint64_t forked, uint64_t own)
{
	tf::TaskGroup group = executor->task_group();

	fork_child(group, solve, forked);
	own = solve(own);
	group.corun();
	return forked + own;
}

static inline uint64_t sum_of_all(solver solve, uint64_t *problems, size_t count)
{
	tf::TaskGroup group = executor->task_group();

	for (size_t i = 1; i < count; i++)
		fork_child(group, solve, problems[i]);
	problems[0] = solve(problems[0]);
	group.corun();
	return sum_of(problems, count);
}

static void fan_out(void *jobs)
{
	tf::TaskGroup group = executor->task_group();

	for (uint64_t left = *static_cast<uint64_t *>(jobs); left > 0; left--)
		group.silent_async([] { tally_job(nullptr); });
	group.corun();
}

WORKLOAD(fan_out)
{
	uint64_t jobs = option("jobs", 1);

	start_executor();
	executor->async([&] { measure_waves(fan_out, &jobs, jobs); }).get();
}
