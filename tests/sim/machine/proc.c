/* The machine's CPUs, and what /proc says of its threads. It has no control group. */
#include "machine.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_CPUS 64

static int cpus;
static bool has_proc;

void proc_reset(void)
{
	cpus = 1;
	has_proc = options.even_pace || !sim_one_in(8);
}

void sim_set_cpus(int count)
{
	cpus = count;
}

void sim_mount_proc(void)
{
	has_proc = true;
}

/* Each sleep ends on another CPU. That need not match who runs when, as no promise may rest on it. */
static int cpu_of(const struct sim_thread *thread)
{
	return options.even_pace ? thread->index
	                         : (int)(thread->index + thread->sleeps + thread->moves) % cpus;
}

int WRAP(sched_getcpu)(void)
{
	return cpu_of(self);
}

int WRAP(sched_getaffinity)(pid_t thread, size_t size, cpu_set_t *set)
{
	(void)thread;
	CPU_ZERO_S(size, set);
	for (size_t cpu = 0; cpu < (size_t)cpus; cpu++)
		CPU_SET_S(cpu, size, set);
	return 0;
}

int WRAP(sched_setaffinity)(pid_t thread, size_t size, const cpu_set_t *set)
{
	slow_step(CALLER, "sched_setaffinity");
	self->moves += !thread && !CPU_ISSET_S((size_t)cpu_of(self), size, set);
	return 0;
}

long WRAP(sysconf)(int name)
{
	return name == _SC_PAGESIZE ? getpagesize() : MOST_CPUS;
}

ssize_t WRAP(readlink)(const char *path, char *text, size_t size)
{
	sim_check(strcmp(path, "/proc/thread-self") == 0, "%s is not simulated", path);
	return has_proc ? snprintf(text, size, "1/task/%d", FIRST_TID + self->index) : (errno = ENOENT, -1);
}

int WRAP(open64)(const char *path, ...)
{
	static const char tasks[] = "/proc/self/task/";

	if (strcmp(path, "/proc/self/cgroup") == 0)
		return errno = ENOENT, -1;
	sim_check(strncmp(path, tasks, strlen(tasks)) == 0, "%s is not simulated", path);
	return FIRST_STAT_FD + (int)strtol(path + strlen(tasks), NULL, 10) - FIRST_TID;
}

ssize_t WRAP(read)(int fd, void *text, size_t size)
{
	static const char fields_4_to_38[] =
	        "0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0";

	slow_step(CALLER, "read");
	sim_check(fd >= FIRST_STAT_FD && fd < FIRST_EVENT_FD, "reading descriptor %d is not simulated", fd);

	const struct sim_thread *thread = &threads[fd - FIRST_STAT_FD];
	bool is_runnable = thread->state != THREAD_UNUSED && thread->state < THREAD_ASLEEP;
	return snprintf(text, size, "1 (a) %c %s %d 0", is_runnable ? 'R' : 'S', fields_4_to_38,
	                cpu_of(thread));
}
