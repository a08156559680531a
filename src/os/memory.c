#include "os/memory.h"

#include "os/compiler.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *memory_map(size_t size)
{
	KEEP_ERRNO;
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return start == MAP_FAILED ? NULL : start;
}

void memory_unmap(void *start, size_t size)
{
	if (start)
		munmap(start, size);
}

void memory_discard(void *start, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	size_t lead = -(uintptr_t)start % page;

	/* madvise rounds a length up, which would wipe a neighbour where pages are large. */
	if (size >= lead + page)
		madvise((char *)start + lead, (size - lead) / page * page, MADV_DONTNEED);
}

void *memory_alloc_aligned(size_t size)
{
	KEEP_ERRNO;
	void *start = aligned_alloc(CACHE_PAIR, size);

	return start ? memset(start, 0, size) : NULL;
}
