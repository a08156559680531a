/* Names the workloads that peers.rs has for rayon alone. */
#include "recursions.h"

void rayon_start(size_t threads);
uint64_t rayon_solve_root(solver solve, uint64_t problem);
uint64_t rayon_fibonacci(uint64_t n);
uint64_t rayon_skynet(uint64_t range);
uint64_t rayon_queens(uint64_t board);
void rayon_fan_out(void *jobs);

static void start_executor(void)
{
	rayon_start(positive_option("max_threads", 0));
}

WORKLOAD(fibonacci)
{
	start_executor();
	measure_recursion(fibonacci_recursion(), rayon_solve_root, rayon_fibonacci);
}

WORKLOAD(skynet)
{
	start_executor();
	measure_recursion(skynet_recursion(), rayon_solve_root, rayon_skynet);
}

WORKLOAD(queens)
{
	start_executor();
	measure_recursion(queens_recursion(), rayon_solve_root, rayon_queens);
}

static uint64_t measure_fan_out(uint64_t jobs)
{
	measure_waves(rayon_fan_out, &jobs, jobs);
	return 0;
}

/* On a worker, whose spawns go to its own deque. */
WORKLOAD(fan_out)
{
	start_executor();
	rayon_solve_root(measure_fan_out, option("jobs", 1));
}
