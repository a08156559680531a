/* Sets of CPUs. */
#pragma once

#include <sched.h>
#include <stdbool.h>

/* The most that a Linux kernel can be built for. One cpu_set_t holds only 1024. */
#define CPUS_MAX 8192

struct cpus {
	cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
};

/* Reads a list such as "0-6:2, 9". White space may surround any number. False if it is malformed. */
bool cpus_parse(struct cpus *cpus, const char *list);

/* Drops the CPUs that this machine does not have. */
void cpus_keep_present(struct cpus *cpus);

/* Every CPU that this machine has. */
struct cpus cpus_all(void);

int cpus_of_this_thread(struct cpus *cpus);
int cpus_count(const struct cpus *cpus);
bool cpus_are_equal(const struct cpus *a, const struct cpus *b);
int cpus_count_union(const struct cpus *a, const struct cpus *b);

/* The set that holds only the nth CPU of `cpus`, counting round and round. */
struct cpus cpus_nth(const struct cpus *cpus, int n);
