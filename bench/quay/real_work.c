/* Where Quay has its own way to do a part of a common workload: strands, a source and a waiting submit. */
#include "adapter.h"
#include "workloads.h"

#include <stdatomic.h>

/* Tasks live in the caller's memory, so a feed keeps a ring of them, as Asio recycles its handlers' memory.
 */
struct strand_job {
	struct quay_task task;
	peer_fn fn;
	atomic_bool is_in_flight;
} __attribute__((aligned(64)));

enum {
	FIRST_RING_SIZE = 1024,
	MAX_RING_SIZE = 2 * MAX_IN_FLIGHT,
};

static struct {
	struct strand_job jobs[MAX_RING_SIZE];
	size_t size, next;
} ring;

static struct quay_strand **strands;

void peer_make_strands(struct peer *pool, size_t count)
{

	ring.size = FIRST_RING_SIZE;
	strands = allocate(count, sizeof(*strands));
	for (size_t i = 0; i < count; i++)
		MUST(quay_strand_create(as_pool(pool), &strands[i]));
}

static void run_strand_job(struct quay_task *task)
{
	((struct strand_job *)task)->fn(task->user);
}

static void release_strand_job(struct quay_task *task, int status)
{
	MUST(status);
	atomic_store_explicit(&((struct strand_job *)task)->is_in_flight, false, memory_order_release);
}

/* The ring grows when it comes round to a job that is still out. */
static struct strand_job *next_free_job(void)
{
	for (;; ring.next++) {
		if (ring.next == ring.size)
			ring.next = 0;
		if (!atomic_load_explicit(&ring.jobs[ring.next].is_in_flight, memory_order_acquire))
			return &ring.jobs[ring.next++];
		if (ring.size < MAX_RING_SIZE) {
			ring.next = ring.size - 1;
			ring.size *= 2;
		}
	}
}

void peer_submit_on_strand(struct peer *pool, size_t strand, peer_fn fn, void *arg)
{
	struct strand_job *job = next_free_job();

	job->task = (struct quay_task){
		.run = run_strand_job, .done = release_strand_job, .user = arg, .strand = strands[strand]
	};
	job->fn = fn;
	atomic_store_explicit(&job->is_in_flight, true, memory_order_relaxed);
	MUST(quay_task_submit(as_pool(pool), &job->task));
}

static enum quay_yield produce(struct quay_source *source, struct quay_job *job, void *unused)
{
	struct request *request = next_request();

	(void)source;
	(void)unused;
	if (!request)
		return QUAY_YIELD_END;
	*job = (struct quay_job){ .fn = answer_request, .arg = request };
	return is_health_check(request) ? QUAY_YIELD_NON_BLOCKING : QUAY_YIELD_BLOCKING;
}

static void refused(struct quay_job job, int error, void *unused)
{
	(void)job;
	(void)unused;
	if (error != -EAGAIN)
		MUST(error);
	shed_request();
}

void peer_serve(uint64_t most_in_flight)
{
	static const struct quay_source_ops ops = { .produce = produce, .refused = refused };
	struct quay_config config =
	        config_from_options((int)option("min_threads", 0), (int)option("max_threads", 0));
	/* A pool accepts `max_queued` jobs beyond one for each thread, and the source leases one thread. */
	uint64_t unleased = (uint64_t)config.max_threads - 1;
	struct quay_source *source;
	struct quay_pool *pool;

	if (most_in_flight < unleased)
		fail("in_flight must be at least max_threads - 1");
	config.max_queued = most_in_flight - unleased;
	MUST(quay_pool_create(&config, &pool));
	usage_begin();
	MUST(quay_source_start(pool, "server", &ops, NULL, &source));
}

void peer_wait_and_submit(struct peer *pool)
{
	MUST(quay_submit_wait(as_pool(pool), waiters_job, NULL, QUAY_FOREVER));
}
