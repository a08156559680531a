/* The heap and mappings. No address is used twice in a run, so any use after a free is seen. */
#include "machine.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#define ARENA_SIZE ((size_t)256 << 20)
#define PAGE ((size_t)4096)
#define GRAIN ((size_t)128)

/* A larger mapping is mostly never touched, so only the pages that were written are wiped. */
#define WIPED_WHOLE ((size_t)128 << 10)

static _Alignas(PAGE) char arena[ARENA_SIZE];
static bool is_live[ARENA_SIZE / GRAIN], is_dirty[ARENA_SIZE / PAGE];
static uint32_t block_sizes[ARENA_SIZE / GRAIN];

/* Small blocks grow from the bottom of the arena, and large ones from its middle. */
static size_t small_end, large_end = ARENA_SIZE / 2;
static size_t live_blocks, discarded;
static uint64_t allocations;

void memory_reset(void)
{
	for (size_t page = ARENA_SIZE / 2 / PAGE; page < large_end / PAGE; page++) {
		if (is_dirty[page])
			memset(arena + page * PAGE, 0, PAGE);
		is_dirty[page] = false;
	}
	small_end = 0;
	large_end = ARENA_SIZE / 2;
	discarded = allocations = 0;
}

void memory_check_freed(void)
{
	sim_check(live_blocks == 0, "%zu blocks of memory were never freed", live_blocks);
}

static size_t offset_of(const void *address)
{
	return (uintptr_t)address - (uintptr_t)arena;
}

bool memory_is_simulated(const void *address)
{
	return offset_of(address) < ARENA_SIZE;
}

void memory_touch(const void *address, bool writes)
{
	if (!memory_is_simulated(address))
		return;
	sim_check(is_live[offset_of(address) / GRAIN], "%s of %p, which is not allocated",
	          writes ? "a write" : "a read", address);
	if (writes)
		is_dirty[offset_of(address) / PAGE] = true;
}

uint64_t sim_allocations(void)
{
	return allocations;
}

size_t sim_bytes_discarded(void)
{
	return discarded;
}

static void *allocate(size_t size, size_t alignment, int filling, const void *site)
{
	bool is_large = size > WIPED_WHOLE;
	size_t *end = is_large ? &large_end : &small_end;

	slow_step(site, "an allocation");

	size_t start = roundup(*end, alignment);
	*end = roundup(start + size + 1, is_large ? PAGE : GRAIN);
	sim_check(*end <= (is_large ? ARENA_SIZE : ARENA_SIZE / 2), "ARENA_SIZE is too small");
	if (!is_large)
		memset(arena + start, filling, size);
	memset(&is_live[start / GRAIN], true, howmany(size, GRAIN));
	block_sizes[start / GRAIN] = (uint32_t)size;
	live_blocks++;
	allocations++;
	return arena + start;
}

static void release(void *block, const void *site)
{
	slow_step(site, "a release of memory");
	sim_check(memory_is_simulated(block), "%p was freed, but never allocated", block);
	memory_touch(block, false);

	size_t grain = offset_of(block) / GRAIN;
	memset(&is_live[grain], false, howmany(block_sizes[grain], GRAIN));
	live_blocks--;
}

#define JUNK 0xa5

void *WRAP(malloc)(size_t size)
{
	return allocate(size, GRAIN, JUNK, CALLER);
}

void *WRAP(calloc)(size_t count, size_t size)
{
	return allocate(count * size, GRAIN, 0, CALLER);
}

void *WRAP(aligned_alloc)(size_t alignment, size_t size)
{
	return allocate(size, MAX(alignment, GRAIN), JUNK, CALLER);
}

char *WRAP(strdup)(const char *text)
{
	return memcpy(allocate(strlen(text) + 1, GRAIN, 0, CALLER), text, strlen(text) + 1);
}

void *WRAP(realloc)(void *old, size_t size)
{
	void *block = allocate(size, GRAIN, JUNK, CALLER);

	if (old) {
		memcpy(block, old, MIN(size, block_sizes[offset_of(old) / GRAIN]));
		release(old, CALLER);
	}
	return block;
}

void WRAP(free)(void *block)
{
	if (block)
		release(block, CALLER);
}

void *WRAP(mmap64)(void *hint, size_t size, ...)
{
	(void)hint;
	return allocate(size, PAGE, 0, CALLER);
}

int WRAP(munmap)(void *start, size_t size)
{
	sim_check(size == block_sizes[offset_of(start) / GRAIN], "munmap of %p has the wrong size", start);
	release(start, CALLER);
	return 0;
}

int WRAP(madvise)(void *start, size_t size, int advice)
{
	slow_step(CALLER, "madvise");
	memory_touch(start, false);
	if (advice == MADV_DONTNEED) {
		memset(start, 0, size);
		discarded += size;
	}
	return 0;
}
