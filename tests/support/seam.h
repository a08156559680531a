/* Counts, delays and fails the library's calls into the system. The linker's --wrap sends them here, so
 * the library that is tested is the one that ships. */
#ifndef TESTS_SEAM_H
#define TESTS_SEAM_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

enum call {
	CALL_ALLOCATE,   /* malloc and its kin */
	CALL_MAP,        /* mmap, mprotect */
	CALL_THREAD,     /* pthread_create */
	CALL_DESCRIPTOR, /* eventfd */
	CALL_POLICY,     /* pthread_setschedparam */
	CALL_MOVE,       /* sched_setaffinity */
	CALL_WAIT,       /* a futex wait */
	CALL_WAKE,       /* a futex wake; it and those below cannot be made to fail */
	CALL_TIMEOUT,    /* the futex wait that comes next has a deadline */
	CALL_CLOCK,      /* clock_gettime */
	CALL_LOCK,       /* pthread_mutex_lock */
	CALL_KINDS,
};

/* Runs on the calling thread before each call, and may block. It returns 0, or an errno to fail with. */
typedef int (*seam_hook)(enum call call);

/* From a hook: a futex wait is to return 0 at once, as if it had been woken. */
#define SEAM_SPURIOUS_WAKE (-1)

/* Installs a hook; NULL removes it. */
void seam_intercept(seam_hook hook);

/* Hooks for the common cases. */
int refuse_memory(enum call call);
int refuse_threads(enum call call);

/* Calls so far, failed ones included: by all threads, and by this one. */
uint64_t seam_calls(enum call call);
uint64_t seam_calls_here(enum call call);

/* Puts the monotonic clock forward, for the test too. A wait that has begun is no shorter for it. */
void seam_skip_time(uint64_t time);

/* Has pthread_create() return late by `time`, which is under a second, while the new thread runs. */
void seam_delay_creators(uint32_t time);

/* Bytes that the library has mapped and not unmapped, and those of them that are in memory. */
size_t seam_mapped_bytes(void);
size_t seam_resident_bytes(void);

/* A test's own calls are wrapped too. These go around the seam. */
void *__real_calloc(size_t count, size_t size);
int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg);
long __real_syscall(long number, ...);

#endif
