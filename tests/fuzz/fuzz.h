/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define require(condition)     \
	((condition) ? (void)0 \
	             : (fprintf(stderr, "%s:%d: %s failed\n", __FILE__, __LINE__, #condition), abort()))

/* Takes the input up to its next zero byte, as a string to be freed. It is sized so that ASan sees an
 * overrun. */
static inline char *take_string(const uint8_t **data, size_t *size)
{
	char *text = strndup((const char *)*data, *size);

	require(text);

	size_t taken = strlen(text) < *size ? strlen(text) + 1 : *size;

	*data += taken;
	*size -= taken;
	return text;
}

#endif
