/* Zeroed memory: from the kernel for what is large or grows, from the heap for the rest. */
#pragma once

#include <stddef.h>

/* NULL if the system refuses. Pages cost nothing until they are touched. */
void *memory_map(size_t size);
void memory_unmap(void *start, size_t size);

/* Gives back the whole pages within a mapped range. They read as zero afterwards. */
void memory_discard(void *start, size_t size);

/* For a CACHE_ALIGNED struct; free() takes it back. */
void *memory_alloc_aligned(size_t size);
