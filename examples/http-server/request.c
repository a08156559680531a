#include "request.h"

/* As a callback's result, it stops the parser. */
static int refuse(http_parser *parser, enum http_status fault)
{
	((struct request *)parser->data)->fault = fault;
	return -1;
}

static int on_begin(http_parser *parser)
{
	((struct request *)parser->data)->has_begun = true;
	return 0;
}

static int on_target(http_parser *parser, const char *bytes, size_t size)
{
	struct request *request = parser->data;

	if (request->target.length + size > MAX_TARGET_SIZE)
		return refuse(parser, HTTP_STATUS_URI_TOO_LONG);
	buffer_add(&request->target, bytes, size);
	return 0;
}

/* The size of the body, or of its next chunk, is known before its bytes come. */
static int on_size(http_parser *parser)
{
	struct request *request = parser->data;

	if (parser->content_length > MAX_BODY_SIZE - request->body.length)
		return refuse(parser, HTTP_STATUS_PAYLOAD_TOO_LARGE);
	return 0;
}

static int on_head(http_parser *parser)
{
	if (parser->http_major != 1)
		return refuse(parser, HTTP_STATUS_BAD_REQUEST);
	return parser->flags & F_CONTENTLENGTH ? on_size(parser) : 0;
}

static int on_body(http_parser *parser, const char *bytes, size_t size)
{
	buffer_add(&((struct request *)parser->data)->body, bytes, size);
	return 0;
}

/* Ends one part of the target with a NUL, in place of the delimiter that follows it. */
static const char *cut_out(char *target, const struct http_parser_url *url, enum http_parser_url_fields part,
                           const char *fallback)
{
	if (!(url->field_set & 1 << part))
		return fallback;
	target[url->field_data[part].off + url->field_data[part].len] = '\0';
	return target + url->field_data[part].off;
}

static int on_end(http_parser *parser)
{
	struct request *request = parser->data;
	struct buffer *target = &request->target;
	struct http_parser_url url = { 0 };

	if (!buffer_reserve(target, 1) || target->failed || request->body.failed)
		return refuse(parser, HTTP_STATUS_SERVICE_UNAVAILABLE);
	if (http_parser_parse_url(target->data, target->length, false, &url))
		return refuse(parser, HTTP_STATUS_BAD_REQUEST);
	request->path = cut_out(target->data, &url, UF_PATH, "/");
	request->query = cut_out(target->data, &url, UF_QUERY, "");
	/* A pipelined request must wait for this one's reply. */
	http_parser_pause(parser, true);
	return 0;
}

void request_set_limits(void)
{
	http_parser_set_max_header_size(MAX_HEAD_SIZE);
}

void request_reset(struct request *request)
{
	buffer_clear(&request->target);
	buffer_clear(&request->body);
	*request =
	        (struct request){ .parser.data = request, .target = request->target, .body = request->body };
	http_parser_init(&request->parser, HTTP_REQUEST);
}

void request_free(struct request *request)
{
	buffer_free(&request->target);
	buffer_free(&request->body);
}

size_t request_parse(struct request *request, const char *bytes, size_t size)
{
	static const http_parser_settings callbacks = {
		.on_message_begin = on_begin,
		.on_url = on_target,
		.on_headers_complete = on_head,
		.on_chunk_header = on_size,
		.on_body = on_body,
		.on_message_complete = on_end,
	};
	size_t taken = http_parser_execute(&request->parser, &callbacks, bytes, size);
	enum http_errno error = HTTP_PARSER_ERRNO(&request->parser);

	request->is_complete = error != HPE_OK;
	if (error == HPE_HEADER_OVERFLOW)
		request->fault = HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE;
	else if (error != HPE_OK && error != HPE_PAUSED && !request->fault)
		request->fault = HTTP_STATUS_BAD_REQUEST;
	return taken;
}
