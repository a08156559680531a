/* Random operations on tasks of every kind, with books that must balance. QUAY_SEED picks the operations. */
#include "spy.h"

SUITE(books);

#define ENTRIES 48
#define GROUPS 3
#define STRANDS 2

static struct entry {
	struct quay_task task;
	atomic_bool is_out;
	atomic_int runs; /* in this flight */
	bool is_periodic;
	atomic_bool was_cancelled; /* a cancel has said that it will not run */
} entries[ENTRIES];

static struct quay_pool *pool;
static struct quay_group *groups[GROUPS];
static struct quay_strand *strands[STRANDS];
static struct quay_port *port;
static atomic_int on_strand[STRANDS], came_back, all_runs, faulty_line;
static int accepted;
static uint64_t seed;

#define REQUIRE(condition) \
	((condition) ? (void)0 : atomic_store_explicit(&faulty_line, __LINE__, memory_order_relaxed))

static void run(struct quay_task *task)
{
	struct entry *entry = (struct entry *)task;

	REQUIRE(entry->is_out && !entry->was_cancelled);
	if (task->strand)
		REQUIRE(on_strand[task->strand != strands[0]]++ == 0);
	entry->runs++;
	all_runs++;
	if (task->strand)
		on_strand[task->strand != strands[0]]--;
}

static void take_back(struct quay_task *task, int status)
{
	struct entry *entry = (struct entry *)task;

	REQUIRE(status == 0 || status == -ECANCELED || (status == -ETIMEDOUT && task->deadline));
	REQUIRE(entry->is_periodic ? status != 0 : entry->runs == (status == 0));
	REQUIRE(!entry->was_cancelled || status != 0);
	came_back++;
	REQUIRE(atomic_exchange(&entry->is_out, false));
}

static bool one_in(uint32_t count)
{
	return random_below(&seed, count) == 0;
}

static uint64_t some_delay(void)
{
	return one_in(4) ? AN_HOUR : random_below(&seed, QUAY_US(200));
}

static int offer(struct entry *entry)
{
	uint32_t way = random_below(&seed, 8);

	entry->is_periodic = way == 0;
	switch (way) {
	case 0:
	case 1:
		return quay_task_schedule(pool, &entry->task, some_delay(), way ? 0 : QUAY_US(300));
	case 2:
		return quay_task_submit_after(pool, &entry->task, groups[random_below(&seed, GROUPS)]);
	case 3:
		return quay_task_submit_wait(pool, &entry->task, QUAY_US(10));
	default:
		return quay_task_submit(pool, &entry->task);
	}
}

static void launch(struct entry *entry)
{
	struct quay_task *task = &entry->task;

	task->run = run;
	task->done = one_in(2) ? take_back : NULL;
	task->group = one_in(2) ? groups[random_below(&seed, GROUPS)] : NULL;
	task->strand = one_in(3) ? strands[random_below(&seed, STRANDS)] : NULL;
	task->port = one_in(4) ? port : NULL;
	task->deadline = one_in(5) ? quay_now() + some_delay() : 0;
	entry->runs = 0;
	entry->was_cancelled = false;
	entry->is_out = true;

	int error = offer(entry);

	REQUIRE(!error || error == -EAGAIN || error == -ETIMEDOUT || error == -EDEADLK);
	if (error)
		entry->is_out = false;
	accepted += !error;
}

static void poll_entry(struct entry *entry)
{
	int status;

	if (entry->is_out && !entry->task.done && quay_task_wait(&entry->task, 0, &status) == 0)
		take_back(&entry->task, status);
}

static void take_step(void)
{
	struct entry *entry = &entries[random_below(&seed, ENTRIES)];
	struct quay_group *group = groups[random_below(&seed, GROUPS)];
	uint32_t choice = random_below(&seed, 100);

	if (!entry->is_out)
		launch(entry);
	else if (choice < 25)
		entry->was_cancelled |= quay_task_cancel(&entry->task) == 0;
	else if (choice < 35)
		quay_task_reschedule(&entry->task, some_delay());
	else if (choice < 36)
		assert_ok(one_in(2) ? quay_group_cancel(group) : quay_group_fail(group, -EIO));
	else if (choice < 42)
		quay_group_wait(group, 0, NULL);
	else if (choice < 50)
		quay_port_dispatch(port);
	else if (choice < 51)
		nap(QUAY_US(20));
	else
		poll_entry(entry);
}

/* A stop has left nothing to wait for but the port. */
static void close_books(void)
{
	quay_port_dispatch(port);
	for (int i = 0; i < ENTRIES; i++)
		poll_entry(&entries[i]);
	assert_eq(faulty_line, 0);
	assert_eq(came_back, accepted);
	for (int i = 0; i < GROUPS; i++)
		assert_ok(quay_group_wait(groups[i], 0, NULL));

	struct quay_stats counts = stats(pool);

	assert_eq(counts.submitted, counts.completed + counts.cancelled);
	assert_eq(counts.queued + counts.pending_timers, 0);
}

/* In every other life the workers are stuck until the end. */
static void keep_books(int threads, size_t max_queued)
{
	int lives = (int)setting("QUAY_LIVES", 12), holds = 0;

	seed = setting("QUAY_SEED", 1);
	pool = create(bounded(threads, max_queued));
	port = new_port();
	for (int i = 0; i < GROUPS; i++)
		groups[i] = new_group();
	for (int i = 0; i < STRANDS; i++)
		strands[i] = new_strand(pool);
	for (int life = 0; life < lives; life++) {
		struct gate gate = { 0 };

		assert_ok(quay_pool_start(pool));
		hold(pool, &gate, threads);
		holds += threads;
		assert_eq(free_room(pool), max_queued);
		if (life % 2 == 0)
			gate_open(&gate);
		for (int step = 0; step < 4000; step++)
			take_step();
		(life % 4 < 2 ? quay_pool_stop : quay_pool_abort)(pool, 0);
		gate_open(&gate);
		assert_ok(call_join(pool));
		close_books();
		assert_eq(stats(pool).completed, all_runs + holds);
	}
	assert_le(1, all_runs);
	destroy(pool);
	assert_ok(quay_port_destroy(port));
	for (int i = 0; i < GROUPS; i++)
		assert_ok(quay_group_destroy(groups[i]));
	for (int i = 0; i < STRANDS; i++)
		assert_ok(quay_strand_destroy(strands[i]));
}

Test(books, on_one_thread)
{
	keep_books(1, 100);
}

Test(books, on_several)
{
	keep_books(3, 100);
}

Test(books, at_the_bound)
{
	keep_books(2, 3);
}
