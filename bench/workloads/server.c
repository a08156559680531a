/* A server under a Poisson load of short, long and blocking requests, with health checks among them. One
 * producer sleeps until each arrives, answers a health check itself, and sheds what the pool has no room for.
 * Every time counts from the arrival, so a producer that is held up pays for it. */
#include "workloads.h"

#include <stdatomic.h>

struct request {
	uint64_t arrival; /* from the start of the run */
	uint64_t work;    /* 0 in a health check */
	uint64_t sleep;
	uint64_t answered_at; /* 0 if it was shed */
};

static struct {
	struct request *requests;
	size_t count;
	size_t produced;
	uint64_t start;
} server;
static CACHE_ALIGNED _Atomic uint64_t in_flight;

static void plan_requests(uint64_t end)
{
	struct request brief = { .work = positive_option("short_time", 20 * MICROSECOND) };
	struct request lengthy = { .work = positive_option("long_time", 2 * MILLISECOND) };
	struct request blocking = { .work = brief.work, .sleep = option("sleep", 10 * MILLISECOND) };
	double long_share = (double)option("long_percent", 10) / 100;
	double blocking_share = (double)option("blocking_percent", 10) / 100;
	double mean_work = long_share * (double)lengthy.work + (1 - long_share) * (double)brief.work;
	double cpus_offered = (double)(usable_cpus() * positive_option("load_percent", 85)) / 100;
	/* Both are per nanosecond. */
	double request_rate = cpus_offered / mean_work;
	double health_rate = (double)positive_option("checks_per_second", 1000) / SECOND;
	double rate = request_rate + health_rate;
	double arrival = 0;

	if (long_share + blocking_share > 1)
		fail("long_percent and blocking_percent come to more than 100");
	server.count = (size_t)(rate * (double)end) + 2;
	server.requests = allocate(server.count, sizeof(*server.requests));
	for (size_t i = 0; i < server.count; i++) {
		struct request *request = &server.requests[i];
		double kind = random_fraction();

		/* However short the run, it ends with one request and one health check. */
		if (i + 2 == server.count ||
		    (i + 1 < server.count && random_fraction() * rate < request_rate))
			*request = kind < long_share                    ? lengthy
			           : kind < long_share + blocking_share ? blocking
			                                                : brief;
		arrival += poisson_gap(1 / rate);
		request->arrival = (uint64_t)arrival;
	}
}

struct request *next_request(void)
{
	if (server.produced == server.count)
		return NULL;
	if (server.produced == 0)
		server.start = now();

	struct request *request = &server.requests[server.produced++];

	sleep_until(server.start + request->arrival);
	return request;
}

bool is_health_check(const struct request *request)
{
	return request->work == 0;
}

void answer_request(void *argument)
{
	struct request *request = argument;

	work_for(request->work);
	if (request->sleep)
		sleep_for(request->sleep);
	request->answered_at = now();
	countdown_job(NULL);
}

void shed_request(void)
{
	countdown_job(NULL);
}

static void answer_and_leave(void *request)
{
	answer_request(request);
	atomic_fetch_sub_explicit(&in_flight, 1, memory_order_relaxed);
}

WEAK void peer_serve(uint64_t most_in_flight)
{
	struct peer *pool = start_pool();

	usage_begin();
	for (struct request *request; (request = next_request());) {
		if (is_health_check(request)) {
			answer_request(request);
		} else if (atomic_load_explicit(&in_flight, memory_order_relaxed) < most_in_flight) {
			atomic_fetch_add_explicit(&in_flight, 1, memory_order_relaxed);
			peer_submit(pool, answer_and_leave, request);
		} else {
			shed_request();
		}
	}
}

static void report_answers(size_t first)
{
	uint64_t deadline = option("deadline", 100 * MILLISECOND);
	uint64_t *check_times = allocate(server.count, sizeof(*check_times));
	uint64_t *answer_times = allocate(server.count, sizeof(*answer_times));
	uint64_t span = server.requests[server.count - 1].arrival - server.requests[first].arrival;
	uint64_t capacity = usable_cpus() * span;
	uint64_t work_offered = 0;
	uint64_t work_in_time = 0;
	size_t checks = 0;
	size_t answers = 0;
	size_t shed = 0;

	for (size_t i = first; i < server.count; i++) {
		const struct request *request = &server.requests[i];
		uint64_t time = request->answered_at - server.start - request->arrival;

		work_offered += request->work;
		if (is_health_check(request)) {
			check_times[checks++] = time;
		} else if (request->answered_at) {
			answer_times[answers++] = time;
			work_in_time += time <= deadline ? request->work : 0;
		} else {
			shed++;
		}
	}
	/* Below full load, answering all that was offered is the most that a server can do. */
	report("in_time", (double)work_in_time / (double)(work_offered < capacity ? work_offered : capacity));
	report("shed", (double)shed / (double)(answers + shed));
	report("health", percentile(check_times, checks, 99));
	/* A pool that is too small may have shed them all. */
	report_percentiles(answer_times, answers ? answers : 1);
}

WORKLOAD(server)
{
	size_t first = 0;

	plan_requests(warm_up_time() + measured_time());
	while (first + 2 < server.count && server.requests[first].arrival < warm_up_time())
		first++;
	countdown_add(server.count);
	peer_serve(positive_option("in_flight", 256));
	countdown_wait();
	usage_report();
	tally_check(server.count);
	report_answers(first);
}
