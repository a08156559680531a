/* C11 atomics, spelled briefly. None has a default order. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define atom_load(object, order) atomic_load_explicit(object, memory_order_##order)
#define atom_store(object, value, order) atomic_store_explicit(object, value, memory_order_##order)
#define atom_swap(object, value, order) atomic_exchange_explicit(object, value, memory_order_##order)
#define atom_add(object, value, order) atomic_fetch_add_explicit(object, value, memory_order_##order)
#define atom_sub(object, value, order) atomic_fetch_sub_explicit(object, value, memory_order_##order)
#define atom_or(object, bits, order) atomic_fetch_or_explicit(object, bits, memory_order_##order)
#define atom_and(object, bits, order) atomic_fetch_and_explicit(object, bits, memory_order_##order)
#define atom_cas(object, seen, value, success, failure)                                      \
	atomic_compare_exchange_strong_explicit(object, seen, value, memory_order_##success, \
	                                        memory_order_##failure)

static inline void full_fence(void)
{
#ifdef __SANITIZE_THREAD__
	__sync_synchronize(); /* gcc refuses the C11 spelling under ThreadSanitizer. */
#else
	atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* A full fence, for a thread that has just done a read-modify-write. On x86 that already was one. */
static inline void fence_after_rmw(void)
{
#ifdef __x86_64__
	atomic_signal_fence(memory_order_seq_cst);
#else
	full_fence();
#endif
}

/* Adds to a counter that only the calling thread writes. */
static inline void own_counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
	atom_store(counter, atom_load(counter, relaxed) + amount, release);
}

static inline void atom_raise(_Atomic uint64_t *peak, uint64_t value)
{
	uint64_t seen = atom_load(peak, seq_cst);

	while (seen < value && !atom_cas(peak, &seen, value, seq_cst, seq_cst))
		;
}

/* Returns what was there before. */
static inline uint64_t atom_lower(_Atomic uint64_t *least, uint64_t value)
{
	uint64_t seen = atom_load(least, seq_cst);

	while (value < seen && !atom_cas(least, &seen, value, seq_cst, seq_cst))
		;
	return seen;
}

/* Every counter that can wrap starts this far below it, so that no wrap waits for production. */
#define STEPS_BEFORE_WRAP 2u
