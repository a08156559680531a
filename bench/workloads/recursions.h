/* The problems that are solved by fork and join, and the check of their answers. */
#ifndef BENCH_RECURSIONS_H
#define BENCH_RECURSIONS_H

#include "driver.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
	SKYNET_CHILDREN = 10,
	MAX_QUEENS = 14,
	MAX_CHILDREN = MAX_QUEENS
};

/* A problem fits in a word, so that no executor allocates for a task's arguments:
 *   Fibonacci  the number's place in the sequence
 *   skynet     the first leaf in the high half, and the number of leaves in the low
 *   n-queens   a board, which only next_boards() reads */
typedef uint64_t (*solver)(uint64_t problem);

/* Solves a problem in the executor, for a caller outside it. */
typedef uint64_t (*root_solver)(solver solve, uint64_t problem);

struct recursion {
	uint64_t problem;
	uint64_t answer;
	uint64_t tasks; /* one for each fork of Fibonacci, and for each child of the others */
};

/* Each at the size that the options give. */
struct recursion fibonacci_recursion(void);
struct recursion skynet_recursion(void);
struct recursion queens_recursion(void);

/* Stores each board that has a safe queen in the next row, and returns their number. -1 if it is full. */
int next_boards(uint64_t board, uint64_t boards[MAX_CHILDREN]);

/* Solves it once, and fails the run on a wrong answer. */
void solve_and_check(struct recursion recursion, root_solver solve_root, solver solve);
/* Does so again and again, and reports the rate of tasks. */
void measure_recursion(struct recursion recursion, root_solver solve_root, solver solve);

#ifdef __cplusplus
}
#endif

#endif
