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

/* The lowest id in the set from `from` on, or -1. */
static inline int bitmap_next(const struct bitmap *set, int from)
{
	uint64_t used = atom_load(&set->words_used, seq_cst);
	uint64_t wanted = -bitmap_bit(from);

	for (unsigned i = (unsigned)from / 64; i < used; i++, wanted = UINT64_MAX) {
		uint64_t found = atom_load(&set->words[i], seq_cst) & wanted;

		if (found)
			return (int)i * 64 + __builtin_ctzll(found);
	}
	return -1;
}

static inline bool bitmap_is_empty(const struct bitmap *set)
{
	return bitmap_next(set, 0) < 0;
}

/* The lowest id that is not in the set, or BITMAP_BITS. */
static inline int bitmap_first_absent(const struct bitmap *set)
{
	for (int i = 0; i < BITMAP_BITS / 64; i++) {
		uint64_t absent = ~atom_load(&set->words[i], seq_cst);

		if (absent)
			return i * 64 + __builtin_ctzll(absent);
	}
	return BITMAP_BITS;
}

/* The id after `last` on one lap that begins at `first`, or -1. `last` is -1 at the start. */
static inline int bitmap_next_on_lap(const struct bitmap *set, int first, int last)
{
	bool has_wrapped = last >= 0 && last < first;
	int id = bitmap_next(set, last < 0 ? first : last + 1);

	if (!has_wrapped && id >= 0)
		return id;
	if (!has_wrapped)
		id = bitmap_next(set, 0);
	return id < first ? id : -1;
}

#define bitmap_for_each(id, set) for (int id = -1; ((id) = bitmap_next(set, (id) + 1)) >= 0;)
#define bitmap_for_each_from(id, set, first) \
	for (int id = -1; ((id) = bitmap_next_on_lap(set, first, id)) >= 0;)
