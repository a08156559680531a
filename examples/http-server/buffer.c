#include "buffer.h"

#include <stdlib.h>
#include <sys/param.h>

/* Enough for a short reply, and little enough for each idle connection to keep. */
#define SMALL_CAPACITY ((size_t)256)

char *buffer_reserve(struct buffer *buffer, size_t size)
{
	if (!buffer->data || size > buffer->capacity - buffer->length) {
		size_t capacity = MAX(buffer->length + size, MAX(2 * buffer->capacity, SMALL_CAPACITY));
		char *data = realloc(buffer->data, capacity);

		if (!data) {
			buffer->failed = true;
			return NULL;
		}
		buffer->data = data;
		buffer->capacity = capacity;
	}
	return buffer->data + buffer->length;
}

void buffer_add_number(struct buffer *buffer, size_t number)
{
	char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *first = end;

	do
		*--first = (char)('0' + number % 10);
	while (number /= 10);
	buffer_add(buffer, first, (size_t)(end - first));
}

void buffer_clear(struct buffer *buffer)
{
	if (buffer->capacity > SMALL_CAPACITY || buffer->failed)
		buffer_free(buffer);
	buffer->length = 0;
}

void buffer_free(struct buffer *buffer)
{
	free(buffer->data);
	*buffer = (struct buffer){ 0 };
}
