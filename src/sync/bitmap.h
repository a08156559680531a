/* A wait-free set of worker ids. Scans stop at the highest id that was ever added. */
#pragma once

#include "os/atomic.h"
#include "os/compiler.h"

#define BITMAP_BITS 32768

/* All zero is the empty set. */
struct bitmap {
	CACHE_ALIGNED _Atomic uint64_t words_used;
	_Atomic uint64_t words[BITMAP_BITS / 64];
};

static inline uint64_t bitmap_bit(int id)
{
	return UINT64_C(1) << ((unsigned)id % 64);
}

static inline bool bitmap_has(const struct bitmap *set, int id)
{
	return atom_load(&set->words[(unsigned)id / 64], seq_cst) & bitmap_bit(id);
}

/* Adding and removing write only if they change something, so that the line stays shared. */
static inline void bitmap_add(struct bitmap *set, int id)
{
	if (bitmap_has(set, id))
		return;
	atom_raise(&set->words_used, (unsigned)id / 64 + 1);
	atom_or(&set->words[(unsigned)id / 64], bitmap_bit(id), seq_cst);
}

static inline void bitmap_remove(struct bitmap *set, int id)
{
	if (bitmap_has(set, id))
		atom_and(&set->words[(unsigned)id / 64], ~bitmap_bit(id), seq_cst);
}

static inline int bitmap_count(const struct bitmap *set)
{
	uint64_t used = atom_load(&set->words_used, seq_cst);
	int count = 0;

	for (uint64_t i = 0; i < used; i++)
		count += __builtin_popcountll(atom_load(&set->words[i], seq_cst));
	return count;
}

/* The lowest id from `from` on that is in `set` and not in `except` (which may be NULL), or -1. */
static inline int bitmap_next(const struct bitmap *set, const struct bitmap *except, int from)
{
	uint64_t used = atom_load(&set->words_used, seq_cst);
	uint64_t wanted = -bitmap_bit(from);

	for (unsigned i = (unsigned)from / 64; i < used; i++, wanted = UINT64_MAX) {
		uint64_t found = atom_load(&set->words[i], seq_cst) & wanted;

		if (found && except)
			found &= ~atom_load(&except->words[i], seq_cst);
		if (found)
			return (int)i * 64 + __builtin_ctzll(found);
	}
	return -1;
}

#define bitmap_for_each(id, set, except) \
	for (int id = bitmap_next(set, except, 0); (id) >= 0; (id) = bitmap_next(set, except, (id) + 1))
