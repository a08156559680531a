/* Bytes that grow at the end. All zero is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct buffer {
	char *data;
	size_t length, capacity;
	bool failed; /* memory ran out, so some bytes are missing */
};

/* Makes room for `size` more bytes and gives their place, or NULL. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_add_number(struct buffer *buffer, size_t number);

static inline void buffer_add(struct buffer *buffer, const char *bytes, size_t size)
{
	if (size && (size <= buffer->capacity - buffer->length || buffer_reserve(buffer, size))) {
		memcpy(buffer->data + buffer->length, bytes, size);
		buffer->length += size;
	}
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
	buffer_add(buffer, text, strlen(text));
}

/* Empties it, and keeps its memory only if that is little. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
