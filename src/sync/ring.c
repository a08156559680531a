/*
 * A Concurrency Kit ring with an enqueue of our own, and the only file that sees ck.
 *
 * ck's multi-producer enqueue takes a ticket and spins until the earlier tickets are published, so one
 * preempted producer stalls the rest. Ours publishes an entry with a single CAS on its slot, stamped
 * with its position; moving the tail past it is a chore that anybody can do. tests/models/ring.pml
 * checks it. ck's dequeue is lock-free, and is used as it is.
 */
#include "sync/ring.h"

#include "os/atomic.h"
#include "os/compiler.h"
#include "os/memory.h"

#include <ck_pr.h>
#include <ck_string.h>

#if defined(__aarch64__) && !defined(CK_MD_RMO)
#error "This ck_md.h belongs to another architecture, and would drop every barrier."
#endif

#ifdef QUAY_TSAN
/* ThreadSanitizer cannot see ck's assembly, so the dequeue gets the same accesses as builtins. */
#define ck_pr_cas_uint(object, expected, value)                                                      \
	__atomic_compare_exchange_n(object, &(unsigned){ expected }, value, false, __ATOMIC_ACQ_REL, \
	                            __ATOMIC_ACQUIRE)
#undef ck_pr_load_uint
#define ck_pr_load_uint(object) __atomic_load_n(object, __ATOMIC_ACQUIRE)
#define memcpy(to, from, size)       \
	(*(uint64_t *)(void *)(to) = \
	         __atomic_load_n((const uint64_t *)(const void *)(from), __ATOMIC_RELAXED))
#endif

#include <ck_ring.h>

struct ring {
	CACHE_ALIGNED struct ck_ring ck;
	CACHE_ALIGNED _Atomic uint64_t slots[];
};

_Static_assert(sizeof(struct ck_ring_buffer) == sizeof(uint64_t), "Quay needs 64-bit pointers");

static uint64_t entry_make(uint32_t position, uint32_t value)
{
	return (uint64_t)position << 32 | value;
}

static uint32_t entry_value(uint64_t entry)
{
	return (uint32_t)entry;
}

static bool entry_is_for(uint64_t entry, uint32_t position)
{
	return entry_value(entry) && entry >> 32 == position;
}

static size_t ring_bytes(uint32_t size)
{
	return sizeof(struct ring) + size * sizeof(uint64_t);
}

struct ring *ring_create(uint32_t entries)
{
	uint32_t size = 2;

	/* ck wants a power of two, and keeps one slot empty. */
	while (size <= entries)
		size *= 2;

	struct ring *ring = memory_map(ring_bytes(size));
	if (ring) {
		ck_ring_init(&ring->ck, size);
		ring->ck.c_head = ring->ck.p_tail = -STEPS_BEFORE_WRAP;
	}
	return ring;
}

void ring_destroy(struct ring *ring)
{
	if (ring)
		memory_unmap(ring, ring_bytes(ring->ck.size));
}

uint32_t ring_capacity(const struct ring *ring)
{
	return ring->ck.mask;
}

uint32_t ring_tail(const struct ring *ring)
{
	return __atomic_load_n(&ring->ck.p_tail, __ATOMIC_SEQ_CST);
}

const uint32_t *ring_tail_address(const struct ring *ring)
{
	return &ring->ck.p_tail;
}

void ring_prefetch_put(const struct ring *ring, uint32_t tail)
{
	prefetch_for_write(&ring->ck.p_tail);
	prefetch_for_write(&ring->slots[tail & ring->ck.mask]);
	__builtin_prefetch(&ring->ck.c_head);
}

static void advance_tail(struct ring *ring, uint32_t from)
{
	__atomic_compare_exchange_n(&ring->ck.p_tail, &from, from + 1, false, __ATOMIC_SEQ_CST,
	                            __ATOMIC_SEQ_CST);
}

uint32_t ring_put(struct ring *ring, uint32_t value)
{
	prefetch_for_write(&ring->ck.p_tail);
	for (unsigned losses = 0;; thin_out(&losses)) {
		uint32_t tail = ring_tail(ring);
		_Atomic uint64_t *slot = &ring->slots[tail & ring->ck.mask];

		prefetch_for_write(slot);
		uint64_t seen = atom_load(slot, seq_cst);
		if (entry_is_for(seen, tail)) {
			advance_tail(ring, tail);
			continue;
		}
		/* If the tail has moved, the slot may hold a live entry of a later lap. */
		if (ring_tail(ring) == tail &&
		    atom_cas(slot, &seen, entry_make(tail, value), seq_cst, relaxed)) {
			advance_tail(ring, tail);
			return tail + 1;
		}
	}
}

uint32_t ring_get(struct ring *ring)
{
	uint64_t entry;

	/* ck's own loop would not back off. A try also fails on a lost race, so that does not mean empty. */
	for (unsigned losses = 0; !ck_ring_trydequeue_mpmc(&ring->ck, (const void *)ring->slots, &entry);
	     thin_out(&losses))
		if (ring_length(ring) == 0)
			return 0;
	return entry_value(entry);
}

uint32_t ring_length(const struct ring *ring)
{
	/* The head first: both only grow, so the difference can only be too large. */
	uint32_t head = __atomic_load_n(&ring->ck.c_head, __ATOMIC_SEQ_CST);

	return ring_tail(ring) - head;
}

void ring_discard(struct ring *ring, uint32_t tail, uint32_t count)
{
	uint32_t end = tail & ring->ck.mask;
	uint32_t unwrapped = MIN(count, end), wrapped = count - unwrapped;

	memory_discard((void *)&ring->slots[end - unwrapped], unwrapped * sizeof(uint64_t));
	memory_discard((void *)&ring->slots[ring->ck.size - wrapped], wrapped * sizeof(uint64_t));
}
