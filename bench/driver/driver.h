/* A driver does one run, `driver WORKLOAD [OPTION=VALUE]...`, and prints its metrics as a JSON object.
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
/* Fails the run on 0, so a fallback of 0 makes the option a required one. */
uint64_t positive_option(const char *name, uint64_t fallback);
const char *text_option(const char *name, const char *fallback);
/* A run warms up, and is then measured, for this long. */
uint64_t warm_up_time(void);
uint64_t measured_time(void);
void report(const char *metric, double value);
__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

/* ---- system.c ---- */

uint64_t now(void);
void sleep_for(uint64_t time);
void sleep_until(uint64_t time);
/* Computes for `time`, not counting time off the CPU. */
void work_for(uint64_t time);
/* One step of a busy wait. `*spins` starts at 0. */
void relax(unsigned *spins);
/* Zeroed, aligned to a cache line and already resident. It lives until the process ends. */
void *allocate(size_t count, size_t size);
pthread_t start_thread(void *(*run)(void *), void *arg);
uint64_t usable_cpus(void);
uint64_t process_cpu_time(void);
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
/* Millions of jobs a second, which other threads submit, after the warm-up. It calls usage_begin() then. */
double tally_rate(void);

/* ---- countdown.c: a wait for a batch of jobs that costs no CPU ---- */

/* Add a job before it is submitted, and never let the count reach 0 early. */
void countdown_add(uint64_t jobs);
/* Takes the place of tally_job(). */
void countdown_job(void *unused);
void countdown_wait(void);

/* ---- usage.c ---- */

void usage_begin(void);
/* Reports the time and the process's CPU since usage_begin(), and the peaks. */
void usage_report(void);
/* Reports the most threads that the process has had beside the first, and its most resident memory. */
void report_peaks(void);

/* ---- random.c: for the driver's own thread ---- */

/* At least 0, and less than 1. */
double random_fraction(void);
/* The time from one event of a Poisson process to the next. */
double poisson_gap(double mean);

/* ---- samples.c ---- */

/* Sorts `samples`, and gives the least that `percent` of them do not exceed. */
double percentile(uint64_t *samples, size_t count, unsigned percent);
/* Reports "p50" and "p99". */
void report_percentiles(uint64_t *samples, size_t count);

/* ---- waves.c: for work that the caller submits and waits for ---- */

/* The mean time of one `call`, which is repeated through the warm-up and the measured time. */
double time_call(void (*call)(void *), void *arg);
/* Reports the rate of a `wave` that runs `jobs` jobs each time, and checks their count. */
void measure_waves(void (*wave)(void *), void *arg, uint64_t jobs);

#ifdef __cplusplus
}
#endif

#endif
