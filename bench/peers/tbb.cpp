// oneTBB: task_arena::enqueue for plain jobs, and task_group for fork and join.
#include "driver.h"
#include "peer.h"

#include <oneapi/tbb/global_control.h>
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

// The calling thread joins the workers, as it does wherever oneTBB waits for a group.
static void measure_in_arena(void (*wave)(void *), uint64_t size, uint64_t jobs)
{
	uint64_t workers = option("max_threads", 1);

	allow_workers(workers);
	tbb::task_arena(static_cast<int>(workers) + 1).execute([&] { measure_waves(wave, &size, jobs); });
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

	measure_in_arena(fan_out, jobs, jobs);
}

static void fork_join(uint64_t depth)
{
	if (depth == 0) {
		tally_job(nullptr);
		return;
	}

	tbb::task_group group;

	group.run([depth] { fork_join(depth - 1); });
	fork_join(depth - 1);
	group.wait();
}

WORKLOAD(fork_join)
{
	uint64_t depth = option("depth", 1);

	measure_in_arena([](void *levels) { fork_join(*static_cast<uint64_t *>(levels)); }, depth,
	                 UINT64_C(1) << depth);
}
