/* One request, parsed from bytes that arrive in pieces of any size. */
#pragma once

#include "buffer.h"

#include <http_parser.h>

/* In bytes. Past them a request gets 414, 431 and 413, as soon as that is known. */
#define MAX_TARGET_SIZE 2048
#define MAX_HEAD_SIZE 8192
#define MAX_BODY_SIZE 65536

struct request {
	http_parser parser;
	struct buffer target, body;
	bool has_begun, is_complete;
	/* Once it is complete: */
	enum http_status fault; /* 0 if it is sound */
	const char *path, *query;
};

/* Call it once, before any parsing. */
void request_set_limits(void);

/* Gets ready for the next request. It takes a zeroed one too. */
void request_reset(struct request *request);
void request_free(struct request *request);

/* Gives how many bytes it took: all of them, unless the request is now complete. */
size_t request_parse(struct request *request, const char *bytes, size_t size);

static inline enum http_method request_method(const struct request *request)
{
	return request->parser.method;
}

static inline bool request_keeps_alive(const struct request *request)
{
	return !request->fault && http_should_keep_alive(&request->parser);
}
