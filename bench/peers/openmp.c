/* OpenMP's tasks and loops, with the compiler's own runtime. The calling thread is one of the team. */
#include "fork_join.h"
#include "workloads.h"

/* A loop's chunks are this part of a thread's share, in whole cache lines of results. */
enum {
	CHUNKS_PER_THREAD = 16,
	ITEMS_PER_LINE = 8
};

static int threads;

struct peer *peer_start(int min_threads, int max_threads)
{
	(void)min_threads;
	(void)max_threads;
	fail("OpenMP takes no jobs from outside its team");
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	(void)peer;
	(void)fn;
	(void)arg;
}

static void start_executor(void)
{
	threads = (int)positive_option("max_threads", 0);
}

static uint64_t solve_root(solver solve, uint64_t problem)
{
	uint64_t answer = 0;

#pragma omp parallel num_threads(threads)
#pragma omp single nowait
	answer = solve(problem);
	return answer;
}

/* A task's `solve` is firstprivate by default, but clang 14 crashes unless that is said. */
static inline uint64_t sum_of_two(solver solve, uint64_t forked, uint64_t own)
{
#pragma omp task firstprivate(solve) shared(forked)
	forked = solve(forked);
	own = solve(own);
#pragma omp taskwait
	return forked + own;
}

static inline uint64_t sum_of_all(solver solve, uint64_t *problems, size_t count)
{
	for (size_t i = 1; i < count; i++) {
#pragma omp task firstprivate(solve)
		problems[i] = solve(problems[i]);
	}
	problems[0] = solve(problems[0]);
#pragma omp taskwait
	return sum_of(problems, count);
}

static void fan_out(void *jobs)
{
	for (uint64_t left = *(uint64_t *)jobs; left > 0; left--) {
#pragma omp task
		tally_job(NULL);
	}
#pragma omp taskwait
}

WORKLOAD(fan_out)
{
	uint64_t jobs = option("jobs", 1);

	start_executor();
#pragma omp parallel num_threads(threads)
#pragma omp single nowait
	measure_waves(fan_out, &jobs, jobs);
}

static size_t chunk_of(size_t items)
{
	return (items / ((size_t)threads * CHUNKS_PER_THREAD * ITEMS_PER_LINE) + 1) * ITEMS_PER_LINE;
}

/* Each schedule is spelled out, since schedule(runtime) would cost the static ones their inline code. */
static void static_loop(size_t items)
{
#pragma omp parallel for num_threads(threads) schedule(static)
	for (size_t i = 0; i < items; i++)
		loop_item(i);
}

static void cyclic_loop(size_t items)
{
#pragma omp parallel for num_threads(threads) schedule(static, chunk_of(items))
	for (size_t i = 0; i < items; i++)
		loop_item(i);
}

static void dynamic_loop(size_t items)
{
#pragma omp parallel for num_threads(threads) schedule(dynamic, chunk_of(items))
	for (size_t i = 0; i < items; i++)
		loop_item(i);
}

static void guided_loop(size_t items)
{
#pragma omp parallel for num_threads(threads) schedule(guided, ITEMS_PER_LINE)
	for (size_t i = 0; i < items; i++)
		loop_item(i);
}

WORKLOAD(loop)
{
	start_executor();
	if (option("cyclic", 0))
		measure_loop(cyclic_loop);
	else if (option("dynamic", 0))
		measure_loop(dynamic_loop);
	else if (option("guided", 0))
		measure_loop(guided_loop);
	else
		measure_loop(static_loop);
}
