/* What every executor's recursions share. No expected answer comes from the code that it checks. */
#include "recursions.h"

#include <inttypes.h>

/* A board has four bits for the column of each queen, the latest lowest, and their number at the top. */
enum {
	COLUMN_BITS = 4,
	COLUMN_MASK = (1 << COLUMN_BITS) - 1,
	ROWS_SHIFT = 60
};

static int board_size;

static uint64_t size_option(const char *name, uint64_t fallback, uint64_t most)
{
	uint64_t size = positive_option(name, fallback);

	if (size > most)
		fail("%s must be from 1 to %" PRIu64, name, most);
	return size;
}

struct recursion fibonacci_recursion(void)
{
	uint64_t n = size_option("n", 27, 60);
	uint64_t number = 0;
	uint64_t next = 1;

	for (uint64_t i = 0; i < n; i++) {
		next += number;
		number = next - number;
	}
	return (struct recursion){ .problem = n, .answer = number, .tasks = next - 1 };
}

struct recursion skynet_recursion(void)
{
	uint64_t leaves = 1;
	uint64_t tasks = 0;

	for (uint64_t depth = size_option("depth", 5, 9); depth > 0; depth--) {
		leaves *= SKYNET_CHILDREN;
		tasks += leaves;
	}
	return (struct recursion){ .problem = leaves, .answer = leaves * (leaves - 1) / 2, .tasks = tasks };
}

static bool is_safe(uint64_t board, int rows, int column)
{
	for (int distance = 1; distance <= rows; distance++, board >>= COLUMN_BITS) {
		int offset = (int)(board & COLUMN_MASK) - column;

		if (offset == 0 || offset == distance || offset == -distance)
			return false;
	}
	return true;
}

/* Aligned, so that its loops fall on the same lines in every driver. */
CACHE_ALIGNED int next_boards(uint64_t board, uint64_t boards[MAX_CHILDREN])
{
	int rows = (int)(board >> ROWS_SHIFT);
	int count = 0;

	if (rows == board_size)
		return -1;
	for (int column = 0; column < board_size; column++) {
		if (is_safe(board, rows, column))
			boards[count++] =
			        (uint64_t)(rows + 1) << ROWS_SHIFT | board << COLUMN_BITS | (uint64_t)column;
	}
	return count;
}

static uint64_t count_boards_after(uint64_t board)
{
	uint64_t boards[MAX_CHILDREN];
	uint64_t total = 0;

	for (int left = next_boards(board, boards); left > 0; left--)
		total += 1 + count_boards_after(boards[left - 1]);
	return total;
}

struct recursion queens_recursion(void)
{
	static const uint64_t solutions[MAX_QUEENS] = { 1,  0,   0,   2,    10,    4,     40,
		                                        92, 352, 724, 2680, 14200, 73712, 365596 };

	board_size = (int)size_option("queens", 10, MAX_QUEENS);
	return (struct recursion){ .answer = solutions[board_size - 1], .tasks = count_boards_after(0) };
}

void solve_and_check(struct recursion recursion, root_solver solve_root, solver solve)
{
	uint64_t answer = solve_root(solve, recursion.problem);

	if (answer != recursion.answer)
		fail("wrong answer: %" PRIu64 ", not %" PRIu64, answer, recursion.answer);
}

struct trial {
	struct recursion recursion;
	root_solver solve_root;
	solver solve;
};

static void run_trial(void *argument)
{
	const struct trial *trial = argument;

	solve_and_check(trial->recursion, trial->solve_root, trial->solve);
}

void measure_recursion(struct recursion recursion, root_solver solve_root, solver solve)
{
	struct trial trial = { recursion, solve_root, solve };

	report("rate", (double)recursion.tasks * MICROSECOND / time_call(run_trial, &trial));
}
