/* Every atomic here is relaxed, so that the seam orders nothing and hides no race from TSan. */
#include "seam.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "wrap.h"

#define MOST_MAPPINGS 4096
#define SECOND 1000000000

static _Atomic(seam_hook) installed;
static _Atomic int64_t skipped_time;
static atomic_long creator_delay;
static _Atomic uint64_t calls[CALL_KINDS];
static _Thread_local uint64_t calls_here[CALL_KINDS];

static struct mapping {
	_Atomic(char *) start;
	atomic_size_t size;
} mappings[MOST_MAPPINGS];

void seam_intercept(seam_hook hook)
{
	atomic_store_explicit(&installed, hook, memory_order_relaxed);
}

int refuse_memory(enum call call)
{
	return call == CALL_ALLOCATE || call == CALL_MAP ? ENOMEM : 0;
}

int refuse_threads(enum call call)
{
	return call == CALL_THREAD ? EAGAIN : 0;
}

uint64_t seam_calls(enum call call)
{
	return atomic_load_explicit(&calls[call], memory_order_relaxed);
}

uint64_t seam_calls_here(enum call call)
{
	return calls_here[call];
}

bool seam_fails(enum call call)
{
	seam_hook hook = atomic_load_explicit(&installed, memory_order_relaxed);

	atomic_fetch_add_explicit(&calls[call], 1, memory_order_relaxed);
	calls_here[call]++;

	int error = hook ? hook(call) : 0;

	if (error)
		errno = error;
	return error;
}

/* Puts {start, size} in the place of the mapping that starts at `old`, which is NULL for a free place. */
static void replace_mapping(char *old, char *start, size_t size)
{
	for (struct mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++) {
		char *expected = old;

		if (atomic_compare_exchange_strong_explicit(&mapping->start, &expected, start,
		                                            memory_order_relaxed, memory_order_relaxed)) {
			if (start)
				atomic_store_explicit(&mapping->size, size, memory_order_relaxed);
			return;
		}
	}
}

static size_t sum_mappings(size_t (*measure)(char *start, size_t size))
{
	size_t bytes = 0;

	for (struct mapping *mapping = mappings; mapping < mappings + MOST_MAPPINGS; mapping++) {
		char *start = atomic_load_explicit(&mapping->start, memory_order_relaxed);

		if (start)
			bytes += measure(start, atomic_load_explicit(&mapping->size, memory_order_relaxed));
	}
	return bytes;
}

static size_t whole(char *start, size_t size)
{
	(void)start;
	return size;
}

static size_t resident(char *start, size_t size)
{
	unsigned char present[4096];
	size_t page = (size_t)getpagesize(), stride = sizeof(present) * page, bytes = 0;

	for (size_t at = 0; at < size; at += stride) {
		size_t length = size - at < stride ? size - at : stride;

		if (mincore(start + at, length, present) != 0)
			break;
		for (size_t i = 0; i * page < length; i++)
			bytes += present[i] & 1 ? page : 0;
	}
	return bytes;
}

size_t seam_mapped_bytes(void)
{
	return sum_mappings(whole);
}

size_t seam_resident_bytes(void)
{
	return sum_mappings(resident);
}

WRAP(void *, malloc, size_t size)
{
	return seam_fails(CALL_ALLOCATE) ? NULL : __real_malloc(size);
}

WRAP_DECLARED(void *, calloc, size_t count, size_t size)
{
	return seam_fails(CALL_ALLOCATE) ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, void *old, size_t size)
{
	return seam_fails(CALL_ALLOCATE) ? NULL : __real_realloc(old, size);
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
	return seam_fails(CALL_ALLOCATE) ? NULL : __real_aligned_alloc(alignment, size);
}

WRAP(char *, strdup, const char *text)
{
	return seam_fails(CALL_ALLOCATE) ? NULL : __real_strdup(text);
}

/* Meson compiles with 64-bit file offsets, under which glibc gives mmap this name. */
WRAP(void *, mmap64, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *start = seam_fails(CALL_MAP) ? MAP_FAILED
	                                   : __real_mmap64(address, size, protection, flags, fd, offset);

	if (start != MAP_FAILED && !(flags & MAP_FIXED))
		replace_mapping(NULL, start, size);
	return start;
}

WRAP(int, munmap, void *start, size_t size)
{
	replace_mapping(start, NULL, 0);
	return __real_munmap(start, size);
}

WRAP(int, mprotect, void *start, size_t size, int protection)
{
	return seam_fails(CALL_MAP) ? -1 : __real_mprotect(start, size, protection);
}

WRAP_DECLARED(int, pthread_create, pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *),
              void *arg)
{
	int error = seam_fails(CALL_THREAD) ? errno : machine_create_thread(thread, attr, run, arg);
	struct timespec pause = { 0, atomic_load_explicit(&creator_delay, memory_order_relaxed) };

	if (!error && pause.tv_nsec)
		nanosleep(&pause, NULL);
	return error;
}

void seam_delay_creators(uint32_t time)
{
	atomic_store_explicit(&creator_delay, (long)time, memory_order_relaxed);
}

WRAP(int, eventfd, unsigned value, int flags)
{
	return seam_fails(CALL_DESCRIPTOR) ? -1 : __real_eventfd(value, flags);
}

WRAP(int, pthread_setschedparam, pthread_t thread, int policy, const struct sched_param *param)
{
	return seam_fails(CALL_POLICY) ? errno : __real_pthread_setschedparam(thread, policy, param);
}

void seam_skip_time(uint64_t time)
{
	atomic_fetch_add_explicit(&skipped_time, (int64_t)time, memory_order_relaxed);
}

/* From the kernel's clock to the test's (1), or back (-1). */
static struct timespec shifted(struct timespec time, int direction)
{
	int64_t shift = direction * atomic_load_explicit(&skipped_time, memory_order_relaxed);
	int64_t nanoseconds = time.tv_nsec + shift % SECOND + SECOND;

	time.tv_sec += shift / SECOND + nanoseconds / SECOND - 1;
	time.tv_nsec = nanoseconds % SECOND;
	return time;
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time)
{
	seam_fails(CALL_CLOCK);

	int result = __real_clock_gettime(clock, time);

	if (result == 0 && clock == CLOCK_MONOTONIC)
		*time = shifted(*time, 1);
	return result;
}

WRAP(int, pthread_mutex_lock, pthread_mutex_t *mutex)
{
	seam_fails(CALL_LOCK);
	return __real_pthread_mutex_lock(mutex);
}

/* Like syscall() itself, this takes six arguments whether or not the caller passed them. */
WRAP_DECLARED(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
	int operation = (int)b & FUTEX_CMD_MASK;
	struct timespec deadline;

	if (number != SYS_futex)
		return __real_syscall(number, a, b, c, d, e, f);
	if (operation == FUTEX_WAIT_BITSET && d) {
		seam_fails(CALL_TIMEOUT);
		deadline = shifted(*(const struct timespec *)d, -1);
		d = (long)&deadline;
	}
	if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET)
		seam_fails(CALL_WAKE);
	else if (seam_fails(CALL_WAIT))
		return errno == SEAM_SPURIOUS_WAKE ? 0 : -1;
	return __real_syscall(number, a, b, c, d, e, f);
}
