/* Creating threads, placing them, and asking the kernel about them. */
#pragma once

#include "os/cpus.h"

#include <pthread.h>
#include <stdint.h>
#include <time.h>

/* Linux keeps 15 bytes of a thread's name. */
#define THREAD_NAME_SIZE 16

/* A thread whose CPUs others have inherited, and those that it asked for. */
struct thread_home {
	int tid;
	struct cpus wanted;
};

/* What a new thread does not inherit from its creator. All zero is valid. */
struct thread_options {
	size_t stack_size;
	const struct cpus *cpus;
	int policy, priority; /* applied only if real-time */
	int open_signal;
};

/* The thread starts with all asynchronous signals blocked but SIGPROF and `open_signal`. */
int thread_create(pthread_t *thread, const struct thread_options *options, void *(*body)(void *), void *arg);

/* Changes the calling thread. What already holds is not asked for again, as a sandbox may forbid it. */
int thread_set_priority(int policy, int priority, int nice);

/* Makes the caller the home thread, on `wanted` or else, if the cpuset has left those, on all of it. CPUs
 * that were `chosen` must exist the first time. Otherwise, `wanted` that is the whole cpuset becomes every
 * CPU. */
int thread_make_home(struct thread_home *home, bool chosen);

/* Has the kernel put the calling thread on another of its CPUs, if it has one, and leaves its mask as it was.
 */
bool thread_leave_cpu(const struct thread_home *home);

/* Moves the calling thread between SCHED_OTHER and SCHED_BATCH, under which its wake-ups preempt nobody.
 * False, with no change, if it does not have the other of the two. */
bool thread_set_batch(bool batch);

bool policy_is_real_time(int policy);
int thread_nice(void);

/* How late the kernel may end the calling thread's sleeps, in nanoseconds. */
unsigned long thread_timer_slack(void);
void thread_set_timer_slack(unsigned long slack);

/* "<base>-<suffix>", with the base cut between characters so that the suffix survives. */
void thread_format_name(char name[THREAD_NAME_SIZE], const char *base, const char *suffix);

/* The lowest address that a thread's stack may reach, or 0. It allocates, and the thread must not have been
 * joined. */
uintptr_t thread_stack_limit(pthread_t thread);

void thread_yield(void);

/* How often the calling thread has gone to sleep. */
long thread_sleep_count(void);

/* What other threads need in order to ask about one. It stays safe to use after that thread has ended. */
struct thread_handle {
	_Alignas(uint64_t) clockid_t cpu_clock;
	int proc_id; /* its id in the PID namespace of /proc, or 0 */
};

struct thread_handle thread_own_handle(void);
uint64_t thread_cpu_time(struct thread_handle thread);

enum activity {
	ACTIVITY_ASLEEP,         /* or /proc does not say */
	ACTIVITY_IN_KERNEL_WAIT, /* for the disk, or for one of the kernel's locks */
	ACTIVITY_RUNNING,
	ACTIVITY_WAITS_HERE, /* for the caller's CPU */
	ACTIVITY_WAITS_ELSEWHERE,
};

/* `*asleep_at` keeps the thread's CPU time when it was last found asleep. Until that moves, it is taken to
 * be. */
enum activity thread_activity(struct thread_handle thread, _Atomic uint64_t *asleep_at);

/* Any signal that was sent to the calling thread has been handled when this returns. */
void thread_flush_signals(void);
