/*
 * An array that grows without a lock and never moves or shrinks, so a stale index is always safe to
 * follow. Chunk n holds TABLE_FIRST_CHUNK << n zeroed items.
 */
#pragma once

#include "os/atomic.h"

#include <stddef.h>

#define TABLE_FIRST_CHUNK 64u
#define TABLE_CHUNKS 18
#define TABLE_MAX_ITEMS (TABLE_FIRST_CHUNK * ((1u << TABLE_CHUNKS) - 1))

struct table {
	size_t item_size;
	_Atomic uint64_t count;
	_Atomic(char *) chunks[TABLE_CHUNKS];
};

/* `table` must be zeroed. */
void table_init(struct table *table, size_t item_size);
void table_destroy(struct table *table);

/* Makes sure that there are at least `count` items. */
int table_grow(struct table *table, uint32_t count);

static inline uint32_t table_count(const struct table *table)
{
	return (uint32_t)atom_load(&table->count, seq_cst);
}

static inline unsigned table_chunk_of(uint32_t index)
{
	return 31 - (unsigned)__builtin_clz(index / TABLE_FIRST_CHUNK + 1);
}

static inline void *table_at(const struct table *table, uint32_t index)
{
	unsigned chunk = table_chunk_of(index);
	uint32_t before = (TABLE_FIRST_CHUNK << chunk) - TABLE_FIRST_CHUNK;

	return atom_load(&table->chunks[chunk], acquire) + (index - before) * table->item_size;
}
