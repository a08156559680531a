/* Recursions and the parallel loop. Tasks live on the stack of the call that forks them. */
#include "fork_join.h"
#include "tasks.h"
#include "workloads.h"

struct child {
	struct quay_task task;
	solver solve;
	uint64_t value; /* the problem, and then its answer */
};

static struct quay_pool *pool;

static void start_executor(void)
{
	pool = as_pool(start_pool());
}

static void run_child(struct quay_task *task)
{
	struct child *child = (struct child *)task;

	child->value = child->solve(child->value);
}

static inline void fork_child(struct child *child, solver solve, uint64_t problem, struct quay_group *group)
{
	*child = (struct child){ { .run = run_child, .group = group }, solve, problem };
	MUST(quay_task_submit(pool, &child->task));
}

static inline uint64_t join_child(struct child *child)
{
	MUST(quay_task_wait(&child->task, QUAY_FOREVER, NULL));
	return child->value;
}

static uint64_t solve_root(solver solve, uint64_t problem)
{
	struct child root;

	fork_child(&root, solve, problem, NULL);
	return join_child(&root);
}

static inline uint64_t sum_of_two(solver solve, uint64_t forked, uint64_t own)
{
	struct child child;

	fork_child(&child, solve, forked, NULL);

	uint64_t answer = solve(own);

	return answer + join_child(&child);
}

static inline uint64_t sum_of_all(solver solve, uint64_t *problems, size_t count)
{
	struct child children[MAX_CHILDREN];
	struct quay_group *group;
	uint64_t sum = 0;

	MUST(quay_group_create(&group));
	for (size_t i = 0; i < count; i++)
		fork_child(&children[i], solve, problems[i], group);
	MUST(quay_group_wait(group, QUAY_FOREVER, NULL));
	MUST(quay_group_destroy(group));
	for (size_t i = 0; i < count; i++)
		sum += children[i].value;
	return sum;
}

void recurse_until(struct quay_pool *busy_pool, uint64_t time)
{
	struct recursion recursion = fibonacci_recursion();

	pool = busy_pool;
	while (now() < time)
		solve_and_check(recursion, solve_root, fibonacci);
}

static void run_range(size_t begin, size_t end, void *unused)
{
	(void)unused;
	for (size_t i = begin; i < end; i++)
		loop_item(i);
}

static void run_loop(size_t items)
{
	MUST(quay_parallel_for(pool, items, 0, run_range, NULL));
}

WORKLOAD(loop)
{
	start_executor();
	measure_loop(run_loop);
}
