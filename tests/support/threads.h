/* A test's own threads and child processes, and what the kernel knows of the library's threads. */
#ifndef TESTS_THREADS_H
#define TESTS_THREADS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A call that is made on another thread, and whose result the test's thread asserts on. */
struct errand {
	int (*run)(void *arg);
	void *arg;
	int result;
	atomic_int tid;
	atomic_bool done;
	pthread_t thread;
};

/* Runs an errand on a new thread, which errand_join() ends. */
void errand_start(struct errand *errand, int (*run)(void *arg), void *arg);
int errand_join(struct errand *errand);
/* Both in one, for any thread. */
int on_a_new_thread(int (*run)(void *arg), void *arg);

/* Runs an errand, whose `run` and `arg` are set, as a job. errand_result() waits for it. */
void errand_job(void *errand);
int errand_result(struct errand *errand);

bool errand_done(struct errand *errand);
/* Waits for it to begin, and gives the kernel's id of its thread. */
int errand_tid(struct errand *errand);
/* Waits until it sleeps in the kernel, and fails if it ends instead. */
void await_blocked(struct errand *errand);

/* Stops a thread at whatever instruction it has reached, until thaw(). One at a time. */
void freeze(int tid);
void thaw(void);

/* Gives a signal a handler that does nothing, so that it breaks system calls. */
void catch_signal(int signal);

/* The threads that have appeared since the test began: up to `count` ids, and how many there are. */
int new_threads(int *tids, int count);
#define new_thread_count() new_threads(NULL, 0)
/* The CPU time that those threads have used. */
uint64_t new_threads_cpu_time(void);
uint64_t cpu_time_of(int tid);
/* Waits for a moment at which they all sleep. */
void await_all_asleep(void);
void note_first_threads(void);

/* The CPUs that this thread may use: how many, and the one at `index` among them. */
int allowed_cpus(void);
int allowed_cpu(int index);
/* Confines this thread, and those that it creates, to one CPU. */
int pin_to_cpu(int cpu);

/* Runs `run(arg)` in a forked child, which passes the result to exit(). */
int child_start(int (*run)(void *arg), void *arg);
/* The child's exit status, or minus the signal that killed it. */
int child_join(int pid);

#endif
