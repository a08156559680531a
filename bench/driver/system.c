/* Clocks, threads and memory. Whatever the system refuses fails the run. */
#include "driver.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* A longer gap between two readings of the clock was spent off the CPU. */
#define LONGEST_STEP MICROSECOND

/* Far longer than a hot thread takes to answer, so that only one that needs our CPU sees a yield. */
enum {
	SPINS_BEFORE_YIELD = 1 << 14
};

static uint64_t read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

uint64_t now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t usable_cpus(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0)
		fail("sched_getaffinity: %s", strerror(errno));
	return positive_option("cpus", (uint64_t)CPU_COUNT(&cpus));
}

uint64_t process_cpu_time(void)
{
	return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

uint64_t others_cpu_time(void)
{
	uint64_t own = read_clock(CLOCK_THREAD_CPUTIME_ID);

	return process_cpu_time() - own;
}

void sleep_for(uint64_t time)
{
	struct timespec left = { .tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND) };

	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		continue;
}

void sleep_until(uint64_t time)
{
	uint64_t current = now();

	if (current < time)
		sleep_for(time - current);
}

void work_for(uint64_t time)
{
	for (uint64_t worked = 0, last = now(); worked < time;) {
		uint64_t step = now() - last;

		last += step;
		if (step < LONGEST_STEP)
			worked += step;
	}
}

void relax(unsigned *spins)
{
	if (++*spins > SPINS_BEFORE_YIELD)
		sched_yield();
}

void *allocate(size_t count, size_t size)
{
	void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
	                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		fail("no memory for %zu items of %zu bytes: %s", count, size, strerror(errno));
	return memory;
}

pthread_t start_thread(void *(*run)(void *), void *arg)
{
	pthread_t thread;
	int error = pthread_create(&thread, NULL, run, arg);

	if (error)
		fail("pthread_create: %s", strerror(error));
	return thread;
}

uint64_t process_status(const char *field)
{
	FILE *status = fopen("/proc/self/status", "re");
	size_t length = strlen(field);
	char line[256];

	while (status && fgets(line, sizeof(line), status)) {
		if (strncmp(line, field, length) == 0 && line[length] == ':') {
			(void)fclose(status);
			return strtoull(line + length + 1, NULL, 10);
		}
	}
	fail("/proc/self/status has no %s", field);
}
