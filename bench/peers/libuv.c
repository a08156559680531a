/* libuv's uv_queue_work. Only its loop's thread may submit, so it runs none of the common workloads. */
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

static uv_work_t *requests;
static uint64_t request_count;

/* The pool is global, and reads its size when it is first used. */
struct peer *peer_start(int min_threads, int max_threads)
{
	char size[16];

	(void)min_threads;
	(void)snprintf(size, sizeof(size), "%d", max_threads);
	setenv("UV_THREADPOOL_SIZE", size, 1);
	return (struct peer *)uv_default_loop();
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	(void)peer;
	(void)fn;
	(void)arg;
	fail("libuv takes work only from its loop's thread");
}

static void do_nothing(uv_work_t *request)
{
	(void)request;
}

static void count_request(uv_work_t *request, int status)
{
	if (status == 0)
		tally_job(request);
}

static void queue_and_run(void *loop)
{
	for (uint64_t i = 0; i < request_count; i++) {
		int error = uv_queue_work(loop, &requests[i], do_nothing, count_request);

		if (error)
			fail("uv_queue_work: %s", uv_strerror(error));
	}
	uv_run(loop, UV_RUN_DEFAULT);
}

WORKLOAD(port)
{
	request_count = option("jobs", 1);
	requests = allocate(request_count, sizeof(*requests));
	measure_waves(queue_and_run, start_pool(), request_count);
}
