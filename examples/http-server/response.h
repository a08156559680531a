/* A reply, and its form on the wire. */
#pragma once

#include "request.h"

struct response {
	enum http_status status;
	const char *content_type; /* NULL for plain text */
	const char *headers;      /* NULL, or whole lines */
	struct buffer body;       /* if it is empty, an error's reason takes its place */
};

/* Adds the reply to `output`, and frees its body. `request` may be NULL. */
void response_write(struct response *response, const struct request *request, bool keep_alive,
                    struct buffer *output);
