/* What the server serves. */
#pragma once

#include "response.h"

struct route {
	const char *path;
	enum http_method method; /* GET covers HEAD */
	bool blocks;             /* or computes for long: it must not hold up its selector */
	/* It runs in a job, and `response` starts as an empty 200. */
	void (*handle)(const struct request *request, struct response *response);
};

/* Never NULL: a request that is faulty or matches nothing gets a route that says so. */
const struct route *route_find(const struct request *request);
