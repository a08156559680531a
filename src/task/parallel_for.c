/*
 * A parallel loop. Threads claim ranges from one counter, and the ranges shrink as the loop nears its end, so
 * an uneven body still ends on all at once. Each thread that joins in submits up to two helpers of its own,
 * and takes back those that have not begun when the ranges run out.
 */
#include "task/dead.h"
#include "task/submit.h"

/* A range is this part of what is left for each thread, and at least SMALLEST_PART of what there was. */
#define RANGES_PER_SHARE 3
#define SMALLEST_PART 128

/* A helper's last range is short, so its end is worth waiting for without a sleep. */
#define SPIN_TIME QUAY_US(100)

struct loop {
	struct quay_pool *pool;
	size_t count, grain, threads;
	void (*body)(size_t begin, size_t end, void *arg);
	void *arg;
	CACHE_ALIGNED _Atomic size_t next;
};

struct helper {
	struct quay_task task;
	size_t threads; /* how many it stands for, itself included */
};

struct helpers {
	struct helper of[2];
	int count;
};

static bool claim_range(struct loop *loop, size_t *begin, size_t *end)
{
	*begin = atom_load(&loop->next, relaxed);
	do {
		size_t left = loop->count - *begin;
		size_t size = MAX(loop->grain, left / (RANGES_PER_SHARE * loop->threads));

		if (!left)
			return false;
		*end = size >= left || left - size < loop->grain ? loop->count : *begin + size;
	} while (!atom_cas(&loop->next, begin, *end, relaxed, relaxed));
	return true;
}

/* A helper that has not begun has nothing left to do, so it counts as completed. */
static bool take_back(struct quay_pool *pool, struct quay_task *task)
{
	struct sighting seen;

	if (!slot_find(pool_slots(pool), task_place(task, task_state(task)), &seen) ||
	    !slot_take(seen.slot, seen.word, SLOT_EMPTY))
		return false;
	admission_complete(&pool->sched.admission, 1);
	dead_note(pool, submitter_at_hand(&pool->sched.submitters), 1);
	return true;
}

/* Also runs if the body calls pthread_exit(), since the helpers live on this stack. */
static void dismiss(void *arg)
{
	struct helpers *helpers = arg;

	for (int i = 0; i < helpers->count; i++) {
		struct quay_task *task = &helpers->of[i].task;
		struct quay_pool *pool = ((struct loop *)task->user)->pool;

		if (take_back(pool, task))
			continue;
		for (uint64_t until = idle_spinners_allowed(&pool->sched.idle) ? deadline_after(SPIN_TIME)
		                                                               : 0;
		     is_in_flight(task_state(task)) && clock_now() < until;)
			cpu_relax();
		quay_task_wait(task, QUAY_FOREVER, NULL);
	}
}

static NOINLINE void run_ranges(struct loop *loop)
{
	for (size_t begin, end; claim_range(loop, &begin, &end);)
		loop->body(begin, end, loop->arg);
}

static void help(struct quay_task *task);

static void take_part(struct loop *loop, size_t threads)
{
	struct helpers helpers = { .count = 0 };

	for (size_t others = threads - 1; others && atom_load(&loop->next, relaxed) < loop->count;
	     helpers.count++) {
		struct helper *helper = &helpers.of[helpers.count];

		*helper = (struct helper){ { .run = help, .user = loop },
			                   helpers.count ? others : others - others / 2 };
		others -= helper->threads;
		if (task_offer(loop->pool, &helper->task))
			break;
	}
	pthread_cleanup_push(dismiss, &helpers);
	run_ranges(loop);
	pthread_cleanup_pop(true);
}

static void help(struct quay_task *task)
{
	take_part(task->user, container_of(task, struct helper, task)->threads);
}

int quay_parallel_for(struct quay_pool *pool, size_t count, size_t grain,
                      void (*body)(size_t begin, size_t end, void *arg), void *arg)
{
	int error = body ? pool_check(pool) : -EINVAL;
	if (error || !count)
		return error;

	size_t threads = (size_t)permits_limit(&pool->sched.permits);
	struct loop loop = { .pool = pool, .count = count, .body = body, .arg = arg };

	loop.grain = MAX(MAX(grain, 1), count / (SMALLEST_PART * threads));
	loop.threads = MAX(MIN(threads, count / loop.grain), 1);
	take_part(&loop, loop.threads);
	return 0;
}
