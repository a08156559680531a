#include "observe/text.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

struct text text_begin(char *buffer, size_t size)
{
	if (size)
		*buffer = '\0';
	return (struct text){ buffer, size, 0 };
}

void text_add(struct text *text, const char *format, ...)
{
	bool has_room = text->length < text->size;
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(has_room ? text->buffer + text->length : NULL,
	                       has_room ? text->size - text->length : 0, format, arguments);
	va_end(arguments);
	text->length += length > 0 ? (size_t)length : 0;
}

/* The length of the well-formed UTF-8 character at `bytes`, or 0. */
static size_t utf8_character_length(const char *bytes)
{
	const unsigned char *byte = (const unsigned char *)bytes;
	size_t length = *byte < 0x80   ? 1
	                : *byte < 0xc2 ? 0
	                : *byte < 0xe0 ? 2
	                : *byte < 0xf0 ? 3
	                : *byte < 0xf5 ? 4
	                               : 0;
	/* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
	unsigned lowest = *byte == 0xe0 ? 0xa0 : *byte == 0xf0 ? 0x90 : 0x80;
	unsigned highest = *byte == 0xed ? 0x9f : *byte == 0xf4 ? 0x8f : 0xbf;

	for (size_t i = 1; i < length; i++, lowest = 0x80, highest = 0xbf)
		if (byte[i] < lowest || byte[i] > highest)
			return 0;
	return length;
}

/* C0, DEL and C1. */
static bool is_control(const char *character)
{
	const unsigned char *byte = (const unsigned char *)character;

	return byte[0] < 0x20 || byte[0] == 0x7f || (byte[0] == 0xc2 && byte[1] < 0xa0);
}

static void add_escaped(struct text *text, const char *string, const char *newline, const char *byte_prefix)
{
	text_add(text, "\"");
	while (*string) {
		size_t length = utf8_character_length(string);

		if (*string == '\n') {
			text_add(text, "%s", newline);
			string++;
			continue;
		}
		if (length == 0 || is_control(string)) {
			text_add(text, "%s%02x", byte_prefix, (unsigned char)*string++);
			continue;
		}
		text_add(text, "%s%.*s", *string == '"' || *string == '\\' ? "\\" : "", (int)length, string);
		string += length;
	}
	text_add(text, "\"");
}

void text_add_quoted(struct text *text, const char *string)
{
	add_escaped(text, string, "\\x0a", "\\x");
}

void text_add_label(struct text *text, const char *string)
{
	add_escaped(text, string, "\\n", "\\\\x");
}

int text_end(const struct text *text)
{
	return text->length > INT_MAX ? -EOVERFLOW : (int)text->length;
}
