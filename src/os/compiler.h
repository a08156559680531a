/* What Quay needs from the compiler and the processor beyond C11. */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <sys/param.h>

/* Two cache lines, since processors fetch lines in pairs. */
#define CACHE_PAIR 128
#define CACHE_ALIGNED _Alignas(CACHE_PAIR)

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))

/* Reached without a call, and with no allocation on a thread's first use. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* The C library's evaluate an argument twice, and an atomic load may then give two values. */
#undef MIN
#undef MAX
#define MIN(a, b) CHOOSE(a, <, b, __COUNTER__)
#define MAX(a, b) CHOOSE(a, >, b, __COUNTER__)
#define CHOOSE(a, beats, b, n) CHOOSE_AS(a, beats, b, n)
#define CHOOSE_AS(a, beats, b, n)                                      \
	__extension__({                                                \
		__typeof__((a) + (b)) first##n = (a), second##n = (b); \
		first##n beats second##n ? first##n : second##n;       \
	})

#define container_of(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline void restore_errno(const int *saved)
{
	errno = *saved;
}

/* Puts errno back when the enclosing block ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int saved_errno = errno

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

/* After losing a CAS: waits longer each time, from a few cache misses to a few microseconds, so that a
 * crowd on one line thins out. `*losses` starts at 0. */
static inline void thin_out(unsigned *losses)
{
	enum {
		FIRST_PAUSES = 16,
		MAX_DOUBLINGS = 4
	};

	for (unsigned pauses = (unsigned)FIRST_PAUSES << *losses; pauses; pauses--)
		cpu_relax();
	*losses += *losses < MAX_DOUBLINGS;
}

/* Asks for a line in its exclusive state, so that a load and the store after it cost one miss. */
static inline void prefetch_for_write(const void *address)
{
#if defined(__x86_64__)
	__asm__("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}
