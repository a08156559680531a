#include "routes.h"

#include "options.h"

#include <quay/quay.h>
#include <time.h>

#define DEFAULT_SLEEP_MS 5
#define MAX_SLEEP_MS 10000
#define DEFAULT_COMPUTE_US 2000
#define MAX_COMPUTE_US 10000000
/* Some microseconds of arithmetic, so that reading the CPU clock, a system call, is a small part. */
#define STEPS_BETWEEN_CHECKS 4096

static void hello(const struct request *request, struct response *response)
{
	(void)request;
	buffer_add_text(&response->body, "Hello, world!\n");
}

static void echo(const struct request *request, struct response *response)
{
	response->content_type = "application/octet-stream";
	buffer_add(&response->body, request->body.data, request->body.length);
}

/* Reads the number after `prefix`, such as "ms=". No query leaves `*number` alone; a bad one gets 400. */
static bool read_query(const struct request *request, struct response *response, const char *prefix,
                       int highest, int *number)
{
	const char *query = request->query;
	size_t length = strlen(prefix);

	if (!*query ||
	    (strncmp(query, prefix, length) == 0 && parse_number(query + length, 0, highest, number)))
		return true;
	response->status = HTTP_STATUS_BAD_REQUEST;
	buffer_add_text(&response->body, "The query must be ");
	buffer_add_text(&response->body, prefix);
	buffer_add_text(&response->body, "N, with N from 0 to ");
	buffer_add_number(&response->body, (size_t)highest);
	buffer_add_text(&response->body, ".\n");
	return false;
}

/* It stands for a call to a database. */
static void sleep_a_while(const struct request *request, struct response *response)
{
	int time = DEFAULT_SLEEP_MS;

	if (!read_query(request, response, "ms=", MAX_SLEEP_MS, &time))
		return;
	if (quay_sleep(QUAY_MS(time)))
		response->status = HTTP_STATUS_SERVICE_UNAVAILABLE;
	else
		buffer_add_text(&response->body, "Slept.\n");
}

static uint64_t thread_cpu_time(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return QUAY_SEC(time.tv_sec) + (uint64_t)time.tv_nsec;
}

/* It stands for rendering a page. It counts CPU time, so a request is no cheaper when the CPUs are shared. */
static void compute_a_while(const struct request *request, struct response *response)
{
	int time = DEFAULT_COMPUTE_US;

	if (!read_query(request, response, "us=", MAX_COMPUTE_US, &time))
		return;
	for (uint64_t end = thread_cpu_time() + QUAY_US(time); thread_cpu_time() < end;) {
		if (quay_interrupted()) {
			response->status = HTTP_STATUS_SERVICE_UNAVAILABLE;
			return;
		}
		for (volatile int step = 0; step < STEPS_BETWEEN_CHECKS; step++)
			continue;
	}
	buffer_add_text(&response->body, "Computed.\n");
}

/* `format` works like snprintf, on a pool that may grow between two calls. */
static void describe_pool(int (*format)(struct quay_pool *, char *, size_t), struct response *response)
{
	char *text;

	for (size_t room = 4096; (text = buffer_reserve(&response->body, room)); room *= 2) {
		int length = format(quay_current_pool(), text, room);

		if (length < 0) {
			response->status = HTTP_STATUS_INTERNAL_SERVER_ERROR;
			return;
		}
		if ((size_t)length < room) {
			response->body.length = (size_t)length;
			return;
		}
	}
}

static int format_metrics(struct quay_pool *pool, char *text, size_t size)
{
	return quay_metrics_format(&pool, 1, text, size);
}

static int format_dump(struct quay_pool *pool, char *text, size_t size)
{
	return quay_pool_dump(pool, text, size);
}

static void metrics(const struct request *request, struct response *response)
{
	(void)request;
	response->content_type = "text/plain; version=0.0.4";
	describe_pool(format_metrics, response);
}

static void dump(const struct request *request, struct response *response)
{
	(void)request;
	describe_pool(format_dump, response);
}

/* /metrics and /dump do not block, so they answer while the pool is full. */
static const struct route routes[] = {
	{ "/", HTTP_GET, false, hello },     { "/sleep", HTTP_GET, true, sleep_a_while },
	{ "/echo", HTTP_POST, false, echo }, { "/metrics", HTTP_GET, false, metrics },
	{ "/dump", HTTP_GET, false, dump },  { "/compute", HTTP_GET, true, compute_a_while },
};

static const struct route *route_at(const char *path)
{
	for (size_t i = 0; i < sizeof(routes) / sizeof(routes[0]); i++)
		if (strcmp(routes[i].path, path) == 0)
			return &routes[i];
	return NULL;
}

static void explain_mismatch(const struct request *request, struct response *response)
{
	const struct route *route = request->fault ? NULL : route_at(request->path);

	if (route) {
		response->status = HTTP_STATUS_METHOD_NOT_ALLOWED;
		response->headers = route->method == HTTP_GET ? "Allow: GET, HEAD\r\n" : "Allow: POST\r\n";
	} else {
		response->status = request->fault ? request->fault : HTTP_STATUS_NOT_FOUND;
	}
}

const struct route *route_find(const struct request *request)
{
	static const struct route mismatch = { .handle = explain_mismatch };
	const struct route *route = request->fault ? NULL : route_at(request->path);
	enum http_method method = request_method(request) == HTTP_HEAD ? HTTP_GET : request_method(request);

	return route && route->method == method ? route : &mismatch;
}
