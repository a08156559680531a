// oneTBB: task_arena::enqueue for plain jobs, parallel_invoke and task_group for fork and join, and
// parallel_for.
#include "fork_join.h"
#include "workloads.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

struct peer {
	tbb::task_arena arena;
};

// By default oneTBB leaves one CPU to the main thread, whatever its arenas ask for.
static void allow_workers(size_t workers)
{
	static const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, workers + 1);
}

peer *peer_start(int /*min_threads*/, int max_threads)
{
	allow_workers(static_cast<size_t>(max_threads));

	auto *pool = new peer{ tbb::task_arena(max_threads, 0) };

	pool->arena.initialize();
	return pool;
}

void peer_submit(peer *peer, peer_fn fn, void *arg)
{
	peer->arena.enqueue([fn, arg] { fn(arg); });
}

// For work that is waited for. The calling thread takes part, and counts as one of the threads.
static tbb::task_arena *joined_arena;

static void start_executor()
{
	uint64_t threads = positive_option("max_threads", 0);

	allow_workers(threads - 1);
	joined_arena = new tbb::task_arena(static_cast<int>(threads));
}

static uint64_t solve_root(solver solve, uint64_t problem)
{
	return joined_arena->execute([=] { return solve(problem); });
}

static inline uint64_t sum_of_two(solver solve, uint64_t forked, uint64_t own)
{
	tbb::parallel_invoke([&] { forked = solve(forked); }, [&] { own = solve(own); });
	return forked + own;
}

static inline uint64_t sum_of_all(solver solve, uint64_t *problems, size_t count)
{
	tbb::task_group group;

	for (size_t i = 1; i < count; i++)
		group.run([=] { problems[i] = solve(problems[i]); });
	group.run_and_wait([=] { problems[0] = solve(problems[0]); });
	return sum_of(problems, count);
}

static void fan_out(void *jobs)
{
	tbb::task_group group;

	for (uint64_t left = *static_cast<uint64_t *>(jobs); left > 0; left--)
		group.run([] { tally_job(nullptr); });
	group.wait();
}

WORKLOAD(fan_out)
{
	uint64_t jobs = option("jobs", 1);

	start_executor();
	joined_arena->execute([&] { measure_waves(fan_out, &jobs, jobs); });
}

template <typename Partitioner> static void run_loop(size_t items)
{
	tbb::parallel_for(
	        size_t{ 0 }, items, [](size_t item) { loop_item(item); }, Partitioner());
}

WORKLOAD(loop)
{
	auto *run = option("static", 0) ? run_loop<tbb::static_partitioner> : run_loop<tbb::auto_partitioner>;

	start_executor();
	joined_arena->execute([run] { measure_loop(run); });
}
