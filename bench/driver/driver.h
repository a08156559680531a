/* A driver does one run, `driver WORKLOAD [OPTION=NUMBER]...`, and prints its metrics as a JSON object.
 * This is what it offers to workloads. Times are in nanoseconds. */
#ifndef BENCH_DRIVER_H
#define BENCH_DRIVER_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

/* Two lines, since x86 prefetches them in pairs. */
#define CACHE_ALIGNED __attribute__((aligned(128)))

/* ---- main.c ---- */

#define WORKLOAD(name)                                                 \
	static void workload_##name(void);                             \
	__attribute__((constructor)) static void register_##name(void) \
	{                                                              \
		workload_register(#name, workload_##name);             \
	}                                                              \
	static void workload_##name(void)

void workload_register(const char *name, void (*run)(void));
uint64_t option(const char *name, uint64_t fallback);
/* A run warms up, and is then measured, for this long. */
uint64_t warm_up_time(void);
uint64_t measured_time(void);
void report(const char *metric, double value);
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* ---- system.c ---- */

uint64_t now(void);
void sleep_for(uint64_t time);
/* Computes for `time`, not counting time off the CPU. */
void work_for(uint64_t time);
/* One step of a busy wait. `*spins` starts at 0. */
void relax(unsigned *spins);
/* Zeroed, aligned to a cache line and already resident. It lives until the process ends. */
void *allocate(size_t count, size_t size);
pthread_t start_thread(void *(*run)(void *), void *arg);
/* The CPU time of every thread but the caller. */
uint64_t others_cpu_time(void);
/* The number on a line of /proc/self/status, such as "Threads". */
uint64_t process_status(const char *field);

/* ---- tally.c: jobs are counted where they finish, each thread on a line of its own ---- */

/* The empty job, and the last step of every other. */
void tally_job(void *unused);
uint64_t tally_total(void);
/* Both wait until `total` jobs have finished, and fail the run if more did or the count stands still.
 * The first returns at once; the second keeps off the CPU, and lingers to catch a job that runs twice. */
void tally_await(uint64_t total);
void tally_check(uint64_t total);
/* Millions of jobs a second, which other threads submit, after the warm-up. */
double tally_rate(void);

/* ---- samples.c ---- */

/* Sorts `samples`, and gives the least that `percent` of them do not exceed. */
double percentile(uint64_t *samples, size_t count, unsigned percent);

/* ---- waves.c: for work that the caller submits and waits for ---- */

/* The mean time of one `call`, which is repeated through the warm-up and the measured time. */
double time_call(void (*call)(void *), void *arg);
/* Reports the rate of a `wave` that runs `jobs` jobs each time, and checks their count. */
void measure_waves(void (*wave)(void *), void *arg, uint64_t jobs);

#ifdef __cplusplus
}
#endif

#endif
