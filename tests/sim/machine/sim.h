/*
 * A deterministic machine for the library's real sources.
 *
 * The sources are compiled with -fsanitize=thread, but linked with this machine in place of the sanitizer's
 * runtime, and with their calls to the system wrapped. Threads are coroutines. Every atomic access and system
 * call is a step, before which the scheduler may run another thread. All choices come from one seed.
 *
 * Code that is not instrumented, such as a scenario, runs between two steps without interruption. So it can
 * keep exact books in plain variables, and its _Thread_local variables belong to the simulated thread.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_FOREVER UINT64_MAX

struct sim_options {
	uint64_t seed;
	uint64_t max_steps;
	bool even_pace;     /* each thread has a core of the same speed, and nothing is left to chance */
	bool keeps_statics; /* otherwise the next run starts with the atomic ones as this one did */
	bool trace;
	void (*on_failure)(void); /* says how to run it again */
};

/* Runs `body` as the first thread. Fails unless all threads end, and free all that they took. */
void sim_run(const struct sim_options *options, void (*body)(void));
uint64_t sim_steps(void);

/* Reports, with where each thread stands, and ends the process. */
_Noreturn __attribute__((format(printf, 1, 2))) void sim_fail(const char *format, ...);
#define sim_check(condition, ...) ((condition) ? (void)0 : sim_fail(__VA_ARGS__))

/* Adds a line to the trace. */
__attribute__((format(printf, 1, 2))) void sim_note(const char *format, ...);

/* ---- Chance ---- */

int sim_between(int lowest, int highest);
bool sim_one_in(int n);
#define sim_pick(...) \
	((const uint64_t[]){ __VA_ARGS__ })[sim_between(1, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8) - 1]

/* ---- Threads and time ---- */

struct sim_thread;

struct sim_thread *sim_spawn(void (*body)(void *), void *arg);
void sim_join(struct sim_thread *thread);
void sim_set_cpus(int count);

/* Some runs have no /proc, unless they ask for it before they start a pool. */
void sim_mount_proc(void);

/* One step that keeps the CPU for `time`, and a sleep. */
void sim_work(uint64_t time);
void sim_sleep(uint64_t time);

/* A number that threads wait on. Adding to it releases, and a wait acquires. All zero is ready for use. */
struct sim_count {
	int value;
};

void sim_count_add(struct sim_count *count, int amount);

/*
 * False if `patience` runs out first. That is spent only while no thread has anything to do, so it measures
 * the library's timeouts, and no schedule can use it up.
 */
bool sim_count_reaches(struct sim_count *count, int target, uint64_t patience);

/* Lets the others run until `patience` is spent. True if all then sleep with no timeout. */
bool sim_settle(uint64_t patience);

/* While it is calm, nobody is preempted. That gets a scenario to a state which chance would seldom reach. */
void sim_set_calm(bool is_calm);

/* Stops whichever thread is running at some step among about the next `steps`, until sim_thaw(). */
void sim_freeze_someone(int steps);
void sim_never_freeze_me(void);
bool sim_is_frozen(const struct sim_thread *thread);
void sim_thaw(void);

/* ---- What the library did ---- */

/* The last call of this thread that a lock-free path may not make, or NULL. Asking forgets it. */
const char *sim_take_slow_call(void);
int sim_buffered_stores(void);
uint64_t sim_allocations(void);
size_t sim_bytes_discarded(void);
bool sim_is_readable(int fd);
bool sim_signal_is_pending(void);

/* Plain accesses, which fail if they race or the memory has been freed. */
void sim_read(const void *address);
void sim_write(void *address);
