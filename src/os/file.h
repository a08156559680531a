/* The small text files of /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads as much as fits, as a string, and allocates nothing. False, with an empty string, if it cannot. */
bool file_read(const char *path, char *text, size_t size);
