/* Creating threads, placing them, and asking the kernel about them. */
#pragma once

#include "os/cpus.h"

#include <pthread.h>
#include <stdint.h>

/* Linux keeps 15 bytes of a thread's name. */
#define THREAD_NAME_SIZE 16

/* What a new thread does not inherit from its creator. All zero is valid. */
struct thread_options {
	size_t stack_size;
	const struct cpus *cpus;
	int policy, priority; /* applied only if real-time */
	int open_signal;
};

/* The thread starts with all asynchronous signals blocked but SIGPROF and `open_signal`. */
int thread_create(pthread_t *thread, const struct thread_options *options, void *(*body)(void *), void *arg);

/* Moves the calling thread. What already holds is not asked for again, as a sandbox may forbid the call. */
int thread_place(const struct cpus *cpus, int policy, int priority, int nice);

bool policy_is_real_time(int policy);
int thread_nice(void);

/* How late the kernel may end the calling thread's sleeps, in nanoseconds. */
unsigned long thread_timer_slack(void);
void thread_set_timer_slack(unsigned long slack);

/* "<base>-<suffix>", with the base cut between characters so that the suffix survives. */
void thread_format_name(char name[THREAD_NAME_SIZE], const char *base, const char *suffix);

void thread_yield(void);

/* How often the calling thread has gone to sleep. */
long thread_sleep_count(void);

/* Whether a thread of this process is on a CPU or waiting for one. False if /proc does not say. */
bool thread_is_runnable(int tid);
uint64_t thread_cpu_time(pthread_t thread);

/* Any signal that was sent to the calling thread has been handled when this returns. */
void thread_flush_signals(void);
