/* A machine that is not this one, as the library and the test see it through the seam. The threads still run
 * wherever they really may. All of this can change while a pool runs. */
#ifndef TESTS_MACHINE_H
#define TESTS_MACHINE_H

#include <stdint.h>

/* A mask of the pretended machine's 32 CPUs. */
#define CPUS(first, last) (UINT32_MAX >> (31 - (last)) & UINT32_MAX << (first))
#define NO_QUOTA (-1)

/* Sets the cpuset, and hides any real quota. As under Linux 6.2 and later, a thread gets what the cpuset
 * has of the CPUs that it last asked for, or else all of the cpuset. */
void pretend_cpus(uint32_t cpuset);
/* The pretended CPUs that a thread may use. */
uint32_t pretended_cpus_of(int tid);

/* In CPUs. */
void pretend_quota(int quota);

enum proc {
	PROC_REAL,
	PROC_MISSING,
	PROC_OF_RUNNING_STRANGERS, /* a thread's id names another thread, which always runs */
	PROC_OF_STUCK_STRANGERS,   /* or always waits for a disk */
};

void pretend_proc(enum proc proc);

#endif
