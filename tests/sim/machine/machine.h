/* What the parts of the machine know of each other. */
#pragma once

#include "sim.h"

#include <pthread.h>
#include <setjmp.h>

#define MAX_THREADS 192
#define MAX_KEYS 4
#define STACK_SIZE ((size_t)256 * 1024)
#define MAX_TLS_SIZE 1024

#define CALLER __builtin_return_address(0)

/* Defines what the linker's --wrap puts in place of a function. */
#define WRAP(name) __wrap_##name

enum thread_state {
	THREAD_UNUSED,
	THREAD_RUNNABLE,
	THREAD_STALLED, /* has lost its CPU for a time */
	THREAD_FROZEN,
	THREAD_POLLING, /* spins, and can learn nothing until somebody writes */
	THREAD_ASLEEP,
	THREAD_ENDED,
};

struct sim_thread {
	int index;
	enum thread_state state;
	const void *site; /* of its current step */
	int64_t priority;
	const void *channel; /* what it sleeps on */
	uint64_t deadline, patience_ends;
	bool was_woken, never_frozen;
	int idle_clock_reads; /* since it last wrote or slept */

	uint64_t cpu_time;
	long sleeps;
	int moves, policy; /* moves: from one CPU to the next */
	const char *slow_call;
	bool signalled;
	int rcu_depth;
	void *specific[MAX_KEYS];
	__pthread_unwind_buf_t *cleanup;

	void *(*start)(void *);
	void (*body)(void *);
	void *arg;
	char *stack;
	jmp_buf origin, context;
	int saved_errno;
	char tls[MAX_TLS_SIZE];
};

/* ---- threads.c ---- */

extern struct sim_options options;
extern struct sim_thread threads[MAX_THREADS], *self;
extern int thread_count;

void switch_to(struct sim_thread *next);
bool is_private(const void *address);

/* The address that addr2line knows a site by. */
size_t site_offset(const void *site);

/* ---- scheduler.c ---- */

extern uint64_t now;

void scheduler_reset(void);
void scheduler_admit(struct sim_thread *thread);
void step(const void *site);
void step_reading_clock(const void *site);
void note_write(void);

/* False at the deadline. */
bool sleep_on(const void *channel, uint64_t deadline);
int wake(const void *channel, int count);

/* Gives the CPU away for good. Returns only if every thread has ended. */
void scheduler_leave(void);

/* ---- pace.c, which stands in for chance when all threads have a core and run at an even pace ---- */

/* Nanoseconds, about as on the machine of docs/performance.md. */
enum {
	PACE_STEP = 1,
	PACE_UPDATE = 5, /* a read-modify-write or a fence, beyond its step */
	PACE_PAUSE = 23,
	PACE_CLOCK_READ = 25,
	PACE_LINE_TRANSFER = 40,
	PACE_WAKE_CALL = 7000,
	PACE_WAKE_UP = 15000,
};

void pace_admit(const struct sim_thread *thread);
void pace_charge(uint64_t time);

/* True if another thread has fallen behind the caller. */
bool pace_step(void);
struct sim_thread *pace_next(void);

/* ---- atomics.c ---- */

void atomics_reset(void);
void drain_stores(void);

/* A step that, like any system call, drains the caller's stores. */
void system_step(const void *site, const char *name);
void slow_step(const void *site, const char *name);

/* ---- memory.c, proc.c and system.c ---- */

/* Thread ids, CPU clocks and descriptors are each an index plus one of these. */
enum {
	FIRST_TID = 1000,
	FIRST_CPU_CLOCK = 2000,
	FIRST_STAT_FD = 3000,
	FIRST_EVENT_FD = 4000,
};

void memory_reset(void);
void memory_check_freed(void);
bool memory_is_simulated(const void *address);
void memory_touch(const void *address, bool writes);
void proc_reset(void);
void system_reset(void);
void system_check_closed(void);

/* ---- The observer: races.c in one program, and the count of shared writes in another ---- */

enum access {
	ACCESS_READS = 1,
	ACCESS_WRITES = 2,
	ACCESS_ACQUIRES = 4,
	ACCESS_RELEASES = 8,
	ACCESS_CLAIMS = 16, /* a failed CAS writes nothing, but takes the cache line */
};

void observe_reset(void);
void observe_spawn(const struct sim_thread *child);
void observe_plain(const void *address, bool writes, const void *site);
void observe_atomic(const void *address, unsigned access, uint64_t value);
void observe_fence(unsigned access);

/* Ordering that the system provides, such as a mutex's. */
void observe_sync(const void *object, unsigned access);
