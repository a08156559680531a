#include "response.h"

static void write_head(const struct response *response, bool keep_alive, bool is_old_client,
                       struct buffer *output)
{
	buffer_add_text(output, "HTTP/1.1 ");
	buffer_add_number(output, response->status);
	buffer_add_text(output, " ");
	buffer_add_text(output, http_status_str(response->status));
	buffer_add_text(output, "\r\nContent-Type: ");
	buffer_add_text(output, response->content_type ? response->content_type : "text/plain");
	buffer_add_text(output, "\r\nContent-Length: ");
	buffer_add_number(output, response->body.length);
	buffer_add_text(output, "\r\n");
	if (response->headers)
		buffer_add_text(output, response->headers);
	if (response->status == HTTP_STATUS_SERVICE_UNAVAILABLE)
		buffer_add_text(output, "Retry-After: 1\r\n");
	if (!keep_alive)
		buffer_add_text(output, "Connection: close\r\n");
	else if (is_old_client)
		buffer_add_text(output, "Connection: keep-alive\r\n");
	buffer_add_text(output, "\r\n");
}

void response_write(struct response *response, const struct request *request, bool keep_alive,
                    struct buffer *output)
{
	struct buffer *body = &response->body;

	if (response->status >= HTTP_STATUS_BAD_REQUEST && body->length == 0) {
		buffer_add_text(body, http_status_str(response->status));
		buffer_add_text(body, "\n");
	}
	write_head(response, keep_alive, request && request->parser.http_minor == 0, output);
	if (!request || request_method(request) != HTTP_HEAD)
		buffer_add(output, body->data, body->length);
	output->failed |= body->failed;
	buffer_free(body);
}
