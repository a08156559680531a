/* Building text piece by piece into a caller's buffer, with the truncation and result of snprintf. */
#pragma once

#include <stddef.h>

struct text {
	char *buffer;
	size_t size;
	size_t length; /* of the whole, which may not fit */
};

struct text text_begin(char *buffer, size_t size);
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);

/* A user's string, in quotes, with nothing in it that a terminal or a log parser would act on. */
void text_add_quoted(struct text *text, const char *string);

/* The same as a Prometheus label's value, whose only escapes are for a backslash, a quote and a newline. */
void text_add_label(struct text *text, const char *string);

/* The length, or -EOVERFLOW. */
int text_end(const struct text *text);
