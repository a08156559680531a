/* The workloads fibonacci, skynet and queens, for C and C++. One file of a driver includes this and defines
 * the four functions below, which the compiler can then inline into the recursions. */
#ifndef BENCH_FORK_JOIN_H
#define BENCH_FORK_JOIN_H

#include "recursions.h"

static void start_executor(void);
static uint64_t solve_root(solver solve, uint64_t problem);
/* Forks one problem, solves the other, and joins. */
static inline uint64_t sum_of_two(solver solve, uint64_t forked, uint64_t own);
/* Solves from 1 to MAX_CHILDREN problems in parallel. It may overwrite them. */
static inline uint64_t sum_of_all(solver solve, uint64_t *problems, size_t count);

static inline uint64_t sum_of(const uint64_t *answers, size_t count)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += answers[i];
	return sum;
}

static uint64_t fibonacci(uint64_t n)
{
	return n < 2 ? n : sum_of_two(fibonacci, n - 1, n - 2);
}

static uint64_t skynet(uint64_t range)
{
	uint64_t first = range >> 32;
	uint64_t share = (range & UINT32_MAX) / SKYNET_CHILDREN;
	uint64_t children[SKYNET_CHILDREN];

	if (share == 0)
		return first;
	for (uint64_t i = 0; i < SKYNET_CHILDREN; i++)
		children[i] = (first + i * share) << 32 | share;
	return sum_of_all(skynet, children, SKYNET_CHILDREN);
}

static uint64_t queens(uint64_t board)
{
	uint64_t boards[MAX_CHILDREN];
	int count = next_boards(board, boards);

	if (count < 0)
		return 1;
	return count == 0 ? 0 : sum_of_all(queens, boards, (size_t)count);
}

WORKLOAD(fibonacci)
{
	start_executor();
	measure_recursion(fibonacci_recursion(), solve_root, fibonacci);
}

WORKLOAD(skynet)
{
	start_executor();
	measure_recursion(skynet_recursion(), solve_root, skynet);
}

WORKLOAD(queens)
{
	start_executor();
	measure_recursion(queens_recursion(), solve_root, queens);
}

#endif
