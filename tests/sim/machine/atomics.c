/*
 * The entry points that -fsanitize=thread calls for each access.
 *
 * Half of the seeds give each thread a store buffer, as x86 has: a store that is not seq_cst stays unseen by
 * others until its thread's next read-modify-write, fence or system call. That is what exposes a lost fence.
 */
#include "machine.h"

#include <string.h>

#define BUFFERED_STORES 16
#define MAX_UNDONE_STORES 65536

struct store {
	void *address;
	size_t size;
	uint64_t value;
};

static struct buffer {
	int count;
	struct store stores[BUFFERED_STORES];
} buffers[MAX_THREADS];

static bool buffering;

/* What a run overwrote in the library's static variables, which the next run must find as they were. */
static struct {
	int count;
	struct store stores[MAX_UNDONE_STORES];
} undo;

static inline void commit(struct store store)
{
	switch (store.size) {
	case 1:
		*(uint8_t *)store.address = (uint8_t)store.value;
		break;
	case 2:
		*(uint16_t *)store.address = (uint16_t)store.value;
		break;
	case 4:
		*(uint32_t *)store.address = (uint32_t)store.value;
		break;
	default:
		*(uint64_t *)store.address = store.value;
	}
}

void atomics_reset(void)
{
	while (undo.count)
		commit(undo.stores[--undo.count]);
	buffering = !options.even_pace && sim_one_in(2);
}

static inline void note_old_value(void *address, size_t size)
{
	if (memory_is_simulated(address) || is_private(address) || options.keeps_statics)
		return;
	sim_check(undo.count < MAX_UNDONE_STORES, "MAX_UNDONE_STORES is too small");
	undo.stores[undo.count] = (struct store){ address, size, 0 };
	memcpy(&undo.stores[undo.count++].value, address, size);
}

static void drain(struct buffer *buffer)
{
	if (!buffer->count)
		return;
	for (int i = 0; i < buffer->count; i++)
		commit(buffer->stores[i]);
	buffer->count = 0;
	note_write();
}

void drain_stores(void)
{
	drain(&buffers[self->index]);
}

int sim_buffered_stores(void)
{
	return buffers[self->index].count;
}

/* The caller's latest buffered store to the word around `address`. */
static inline const struct store *pending_store(const void *address)
{
	const struct buffer *buffer = &buffers[self->index];

	for (int i = buffer->count - 1; i >= 0; i--)
		if ((uintptr_t)buffer->stores[i].address / 8 == (uintptr_t)address / 8)
			return &buffer->stores[i];
	return NULL;
}

void system_step(const void *site, const char *name)
{
	step(site);
	drain_stores();
	sim_note("%s @%#zx", name, site_offset(site));
}

void slow_step(const void *site, const char *name)
{
	self->slow_call = name;
	system_step(site, name);
}

static unsigned ordering(int order, unsigned access)
{
	bool both = order == __ATOMIC_ACQ_REL || order == __ATOMIC_SEQ_CST;

	if ((access & ACCESS_READS) && (both || order == __ATOMIC_ACQUIRE || order == __ATOMIC_CONSUME))
		access |= ACCESS_ACQUIRES;
	if ((access & ACCESS_WRITES) && (both || order == __ATOMIC_RELEASE))
		access |= ACCESS_RELEASES;
	return access;
}

static inline void account(const char *name, const void *address, unsigned access, int order, uint64_t value)
{
	memory_touch(address, access & ACCESS_WRITES);
	observe_atomic(address, ordering(order, access), value);
	if (options.trace)
		sim_note("%-6s %p %#lx @%#zx", name, address, value, site_offset(self->site));
}

/* True if the caller's own buffer supplies the value. */
static inline bool forward(const void *address, size_t size, uint64_t *value)
{
	const struct store *pending = pending_store(address);

	if (pending && pending->address == address && pending->size == size) {
		*value = pending->value;
		return true;
	}
	if (pending)
		drain_stores();
	return false;
}

static inline void store(struct store store, int order, const void *site)
{
	struct buffer *buffer = &buffers[self->index];
	bool delayed = buffering && order != __ATOMIC_SEQ_CST && memory_is_simulated(store.address);

	step(site);
	account(delayed ? "buffer" : "store", store.address, ACCESS_WRITES, order, store.value);
	if (!delayed || buffer->count == BUFFERED_STORES)
		drain_stores();
	if (delayed) {
		buffer->stores[buffer->count++] = store;
	} else {
		note_old_value(store.address, store.size);
		commit(store);
		note_write();
	}
}

static inline void begin_update(void *address, size_t size, const void *site)
{
	step(site);
	drain_stores();
	note_old_value(address, size);
}

static inline void end_update(const char *name, const void *address, int order, uint64_t value)
{
	account(name, address, ACCESS_READS | ACCESS_WRITES, order, value);
	note_write();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one */
#define DEFINE_UPDATE(bits, type, name, result)                                  \
	type __tsan_atomic##bits##_##name(type *object, type operand, int order) \
	{                                                                        \
		begin_update(object, sizeof(type), CALLER);                      \
		type old = *object;                                              \
		*object = (type)(result);                                        \
		end_update(#name, object, order, *object);                       \
		return old;                                                      \
	}

#define DEFINE_ATOMICS(bits, type)                                                                           \
	type __tsan_atomic##bits##_load(const type *object, int order)                                       \
	{                                                                                                    \
		uint64_t value;                                                                              \
		step(CALLER);                                                                                \
		if (!forward(object, sizeof(type), &value))                                                  \
			value = *object;                                                                     \
		account("load", object, ACCESS_READS, order, value);                                         \
		return (type)value;                                                                          \
	}                                                                                                    \
	void __tsan_atomic##bits##_store(type *object, type value, int order)                                \
	{                                                                                                    \
		store((struct store){ object, sizeof(type), value }, order, CALLER);                         \
	}                                                                                                    \
	static type swap_if##bits(type *object, type expected, type value, int order, int failure,           \
	                          const void *site)                                                          \
	{                                                                                                    \
		begin_update(object, sizeof(type), site);                                                    \
		type old = *object;                                                                          \
		if (old == expected)                                                                         \
			end_update("cas", object, order, *object = value);                                   \
		else                                                                                         \
			account("no cas", object, ACCESS_READS | ACCESS_CLAIMS, failure, old);               \
		return old;                                                                                  \
	}                                                                                                    \
	type __tsan_atomic##bits##_compare_exchange_val(type *object, type expected, type value, int order,  \
	                                                int failure)                                         \
	{                                                                                                    \
		return swap_if##bits(object, expected, value, order, failure, CALLER);                       \
	}                                                                                                    \
	int __tsan_atomic##bits##_compare_exchange_strong(type *object, type *seen, type value, int order,   \
	                                                  int failure)                                       \
	{                                                                                                    \
		type expected = *seen, old = swap_if##bits(object, expected, value, order, failure, CALLER); \
		if (old != expected)                                                                         \
			*seen = old;                                                                         \
		return old == expected;                                                                      \
	}                                                                                                    \
	DEFINE_UPDATE(bits, type, exchange, operand)                                                         \
	DEFINE_UPDATE(bits, type, fetch_add, old + operand)                                                  \
	DEFINE_UPDATE(bits, type, fetch_sub, old - operand)                                                  \
	DEFINE_UPDATE(bits, type, fetch_and, (old & operand))                                                \
	DEFINE_UPDATE(bits, type, fetch_or, old | operand)                                                   \
	DEFINE_UPDATE(bits, type, fetch_xor, old ^ operand)
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_ATOMICS(8, uint8_t)
DEFINE_ATOMICS(16, uint16_t)
DEFINE_ATOMICS(32, uint32_t)
DEFINE_ATOMICS(64, uint64_t)

void __tsan_atomic_thread_fence(int order)
{
	if (order == __ATOMIC_SEQ_CST)
		system_step(CALLER, "fence");
	observe_fence(ordering(order, ACCESS_READS | ACCESS_WRITES));
}

/* ---- Plain accesses are not steps: unless they race, which is checked, nobody can tell when they ran. ----
 */

static inline void access_plainly(const void *address, bool writes, const void *site)
{
	if (is_private(address))
		return;
	if (pending_store(address))
		drain_stores();
	memory_touch(address, writes);
	observe_plain(address, writes, site);
}

static void access_range(const char *start, size_t size, bool writes, const void *site)
{
	for (size_t offset = 0; offset < size; offset += 8)
		access_plainly(start + offset, writes, site);
}

#define DEFINE_PLAIN(read, write)                       \
	void read(const void *address)                  \
	{                                               \
		access_plainly(address, false, CALLER); \
	}                                               \
	void write(void *address)                       \
	{                                               \
		access_plainly(address, true, CALLER);  \
	}

DEFINE_PLAIN(sim_read, sim_write)
DEFINE_PLAIN(__tsan_read1, __tsan_write1)
DEFINE_PLAIN(__tsan_read2, __tsan_write2)
DEFINE_PLAIN(__tsan_read4, __tsan_write4)
DEFINE_PLAIN(__tsan_read8, __tsan_write8)
DEFINE_PLAIN(__tsan_read16, __tsan_write16)
DEFINE_PLAIN(__tsan_unaligned_read2, __tsan_unaligned_write2)
DEFINE_PLAIN(__tsan_unaligned_read4, __tsan_unaligned_write4)
DEFINE_PLAIN(__tsan_unaligned_read8, __tsan_unaligned_write8)
DEFINE_PLAIN(__tsan_unaligned_read16, __tsan_unaligned_write16)

void __tsan_read_range(const void *start, size_t size)
{
	access_range(start, size, false, CALLER);
}

void __tsan_write_range(void *start, size_t size)
{
	access_range(start, size, true, CALLER);
}

void __tsan_acquire(void *token)
{
	observe_sync(token, ACCESS_ACQUIRES);
}

void __tsan_release(void *token)
{
	observe_sync(token, ACCESS_RELEASES);
}

#define DEFINE_IGNORED(name) \
	void name(void)      \
	{                    \
	}

DEFINE_IGNORED(__tsan_init)
DEFINE_IGNORED(__tsan_func_entry)
DEFINE_IGNORED(__tsan_func_exit)
DEFINE_IGNORED(__tsan_atomic_signal_fence)
