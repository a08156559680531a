/* Tours the whole interface again and again, failing one more call into the system each time. A refused
 * call must name the cause and work when it is repeated, and nothing may be lost or left behind. */
#include <fcntl.h>
#include <unistd.h>

#include "support.h"

SUITE(sweep);

static struct {
	enum call call;
	int error;
	int in_a_row;
	atomic_int countdown; /* calls to let through; the next `in_a_row` fail */
} fault;

static int inject(enum call call)
{
	if (call != fault.call)
		return 0;

	int left = atomic_fetch_sub_explicit(&fault.countdown, 1, memory_order_relaxed);

	return left <= 0 && left > -fault.in_a_row ? fault.error : 0;
}

static bool injected(void)
{
	return ticks(&fault.countdown) < 0;
}

static bool try_again(int result, int attempt, const char *call)
{
	cr_assert(result >= 0 || (result == -fault.error && injected() && attempt < fault.in_a_row),
	          "%s gave %d", call, result);
	return result < 0;
}

#define PERSIST(call)                                                        \
	for (int attempt_ = 0; try_again(call, attempt_, #call); attempt_++) \
	continue

static void tour_jobs(struct quay_pool *pool)
{
	static struct quay_job jobs[1000];
	struct meeting meeting = { .parties = 3 };
	struct gate gate = { 0 };
	atomic_int ran = 0;

	for (size_t i = 0; i < COUNT_OF(jobs); i++)
		jobs[i] = (struct quay_job){ tick, &ran };
	for (int i = 0; i < 3; i++)
		PERSIST(quay_submit(pool, gate_wait, &gate));
	await_eq(gate_arrived(&gate), 3);
	for (int i = 0; i < 3000; i++)
		PERSIST(quay_submit(pool, tick, &ran));
	for (int i = 0; i < 20; i++)
		PERSIST(quay_submit_batch(pool, jobs, COUNT_OF(jobs)));
	for (int i = 0; i < 3; i++)
		PERSIST(quay_submit_wait(pool, meet, &meeting, PATIENCE));
	PERSIST(on_a_new_thread(call_submit, pool));
	gate_open(&gate);
	drain(pool);
	assert_eq(ticks(&ran), 23000);
	assert_eq(stats(pool).completed, 23007);
	PERSIST(in_job(pool, call_interrupt_fd, NULL));
}

static void tour_leases(struct quay_pool *pool)
{
	struct errand job = { .run = call_sleep };
	struct quay_lease *lease;

	PERSIST(resize(pool, 1, 100));
	PERSIST(quay_lease_acquire(pool, "test", 4, PATIENCE, &lease));
	PERSIST(quay_lease_run(lease, errand_job, &job));
	PERSIST(quay_pool_dump(pool, NULL, 0));
	assert_ok(quay_lease_release(lease, PATIENCE));
	assert_eq(errand_result(&job), -EINTR);
}

static void tick_task(struct quay_task *task)
{
	tick(task->user);
}

static void tick_when_done(struct quay_task *task, int status)
{
	if (status == 0)
		tick(task->user);
}

/* Each mix of group, strand, port and timer, and more of them than were allocated up front. */
static void tour_tasks(struct quay_pool *pool)
{
	enum {
		TASKS = 2000
	};
	static struct quay_task tasks[TASKS];
	struct quay_group *group;
	struct quay_strand *strand;
	struct quay_port *port;
	struct gate gate = { 0 };
	atomic_int calls = 0;

	PERSIST(quay_group_create(&group));
	PERSIST(quay_strand_create(pool, &strand));
	PERSIST(quay_port_create(&port));
	for (int i = 0; i < 3; i++)
		PERSIST(quay_submit(pool, gate_wait, &gate));
	for (int i = 0; i < TASKS; i++) {
		tasks[i] = (struct quay_task){
			.run = tick_task,
			.done = tick_when_done,
			.user = &calls,
			.group = i & 1 ? group : NULL,
			.strand = i & 2 ? strand : NULL,
			.port = i & 4 ? port : NULL,
		};
		PERSIST(i & 8 ? quay_task_schedule(pool, &tasks[i], 1, 0)
		              : quay_task_submit(pool, &tasks[i]));
	}
	gate_open(&gate);
	await(quay_port_dispatch(port) >= 0 && ticks(&calls) == 2 * TASKS);
	drain(pool);
	assert_ok(quay_group_wait(group, PATIENCE, NULL));
	assert_ok(quay_port_destroy(port));
	assert_ok(quay_strand_destroy(strand));
	assert_ok(quay_group_destroy(group));
	PERSIST(quay_metrics_format(&pool, 1, NULL, 0));
}

static enum quay_yield produce_nothing(struct quay_source *source, struct quay_job *job, void *user)
{
	(void)source, (void)job;
	call_sleep(user);
	return QUAY_YIELD_AGAIN;
}

static void shed(struct quay_job job, int error, void *user)
{
	(void)job, (void)error, (void)user;
}

static void tour_sources(struct quay_pool *pool)
{
	static const struct quay_source_ops ops = { produce_nothing, shed };
	struct quay_source *source;

	PERSIST(quay_source_start(pool, "test", &ops, NULL, &source));
	assert_ok(quay_source_stop(source, PATIENCE));
}

static void tour(void)
{
	struct quay_config config = sized(1, 3);
	struct quay_pool *pool;

	config.name = "tour";
	config.cpus = "0-1023";
	config.queue_capacity = 256;
	config.record_latency = true;
	PERSIST(quay_pool_create(&config, &pool));
	PERSIST(quay_pool_add_listener(pool, ignore_state, NULL));
	tour_jobs(pool);
	tour_tasks(pool);
	tour_leases(pool);
	tour_sources(pool);
	assert_ok(call_abort(pool));
	PERSIST(quay_pool_start(pool));
	destroy(pool);
}

static int lowest_free_descriptor(void)
{
	int fd = open("/dev/null", O_RDONLY);

	close(fd);
	return fd;
}

static void sweep(enum call call, int error)
{
	int descriptor = lowest_free_descriptor();

	fault.call = call;
	fault.error = error;
	seam_intercept(inject);
	for (fault.in_a_row = 1; fault.in_a_row <= 2; fault.in_a_row++) {
		int spared = 0;

		do {
			atomic_store_explicit(&fault.countdown, spared++, memory_order_relaxed);
			tour();
			assert_eq(seam_mapped_bytes(), 0);
			assert_eq(lowest_free_descriptor(), descriptor);
			await_eq(new_thread_count(), 0);
		} while (injected());
		assert_le(2, spared);
	}
}

Test(sweep, each_allocation)
{
	sweep(CALL_ALLOCATE, ENOMEM);
}

Test(sweep, each_mapping)
{
	sweep(CALL_MAP, ENOMEM);
}

Test(sweep, each_thread)
{
	sweep(CALL_THREAD, EAGAIN);
}

Test(sweep, each_descriptor)
{
	sweep(CALL_DESCRIPTOR, EMFILE);
}
