#include "sync/table.h"

#include "os/memory.h"

#include <errno.h>

static size_t chunk_size(const struct table *table, unsigned chunk)
{
	return (TABLE_FIRST_CHUNK << chunk) * table->item_size;
}

void table_init(struct table *table, size_t item_size)
{
	table->item_size = item_size;
}

void table_destroy(struct table *table)
{
	for (unsigned chunk = 0; chunk < TABLE_CHUNKS; chunk++)
		memory_unmap(atom_load(&table->chunks[chunk], relaxed), chunk_size(table, chunk));
}

int table_grow(struct table *table, uint32_t count)
{
	if (count <= table_count(table))
		return 0;
	if (count > TABLE_MAX_ITEMS)
		return -ENOMEM;

	for (unsigned chunk = 0; chunk <= table_chunk_of(count - 1); chunk++) {
		char *present = atom_load(&table->chunks[chunk], acquire);
		if (present)
			continue;

		char *ours = memory_map(chunk_size(table, chunk));
		if (!ours)
			return -ENOMEM;
		if (!atom_cas(&table->chunks[chunk], &present, ours, acq_rel, acquire))
			memory_unmap(ours, chunk_size(table, chunk));
	}
	atom_raise(&table->count, count);
	return 0;
}
