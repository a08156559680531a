/* Cheap numbers that spread threads out. */
#pragma once

#include <stdint.h>

/* The next of an evenly spread sequence below `limit`, or 0 if that is 0. `*state` may start anywhere. */
static inline uint32_t random_below(uint32_t *state, uint32_t limit)
{
	return (uint32_t)((uint64_t)(++*state * 0x9e3779b9u) * limit >> 32);
}
