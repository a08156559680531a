/* As in seam.c, every atomic is relaxed. */
#include "machine.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "wrap.h"

#define CPU_COUNT_PRETENDED 32
#define MOST_THREADS 4096
#define QUOTA_PERIOD 100000

/* Each is 0 until a test pretends. */
static _Atomic uint32_t pretended_cpuset;
static atomic_int pretended_quota;
static _Atomic(enum proc) pretended_proc;

static struct request {
	atomic_int tid;
	_Atomic uint32_t cpus;
} requests[MOST_THREADS];

/* What this thread has put in the attributes of the next one that it creates. */
static _Thread_local uint32_t request_for_child;

void pretend_cpus(uint32_t cpuset)
{
	int real = 0;

	atomic_store_explicit(&pretended_cpuset, cpuset, memory_order_relaxed);
	atomic_compare_exchange_strong_explicit(&pretended_quota, &real, NO_QUOTA, memory_order_relaxed,
	                                        memory_order_relaxed);
}

void pretend_quota(int quota)
{
	atomic_store_explicit(&pretended_quota, quota, memory_order_relaxed);
}

void pretend_proc(enum proc proc)
{
	atomic_store_explicit(&pretended_proc, proc, memory_order_relaxed);
}

/* ---- CPUs ---- */

static uint32_t cpuset(void)
{
	return atomic_load_explicit(&pretended_cpuset, memory_order_relaxed);
}

/* What a thread last asked for, or 0. */
static _Atomic uint32_t *request_of(int tid)
{
	tid = tid ? tid : gettid();
	for (struct request *request = requests; request < requests + MOST_THREADS; request++) {
		int owner = 0;

		if (atomic_compare_exchange_strong_explicit(&request->tid, &owner, tid, memory_order_relaxed,
		                                            memory_order_relaxed) ||
		    owner == tid)
			return &request->cpus;
	}
	abort();
}

uint32_t pretended_cpus_of(int tid)
{
	uint32_t all = cpuset(), granted = atomic_load_explicit(request_of(tid), memory_order_relaxed) & all;

	return granted ? granted : all;
}

static uint32_t mask_of(size_t size, const cpu_set_t *set)
{
	uint32_t mask = 0;

	for (size_t cpu = 0; cpu < CPU_COUNT_PRETENDED; cpu++)
		mask |= CPU_ISSET_S(cpu, size, set) ? 1u << cpu : 0;
	return mask;
}

WRAP(int, sched_getaffinity, pid_t tid, size_t size, cpu_set_t *set)
{
	if (!cpuset())
		return __real_sched_getaffinity(tid, size, set);

	uint32_t mask = pretended_cpus_of(tid);

	CPU_ZERO_S(size, set);
	for (size_t cpu = 0; cpu < CPU_COUNT_PRETENDED; cpu++)
		if (mask >> cpu & 1)
			CPU_SET_S(cpu, size, set);
	return 0;
}

WRAP(int, sched_setaffinity, pid_t tid, size_t size, const cpu_set_t *set)
{
	if (seam_fails(CALL_MOVE))
		return -1;
	if (!cpuset())
		return __real_sched_setaffinity(tid, size, set);
	if (!(mask_of(size, set) & cpuset())) {
		errno = EINVAL;
		return -1;
	}
	atomic_store_explicit(request_of(tid), mask_of(size, set), memory_order_relaxed);
	return 0;
}

WRAP(int, pthread_attr_setaffinity_np, pthread_attr_t *attr, size_t size, const cpu_set_t *set)
{
	if (!cpuset())
		return __real_pthread_attr_setaffinity_np(attr, size, set);
	request_for_child = mask_of(size, set);
	return 0;
}

long __real_sysconf(int name);
long __wrap_sysconf(int name);

/* A sanitizer calls this before it is ready to check anything. */
#if __has_attribute(disable_sanitizer_instrumentation)
__attribute__((disable_sanitizer_instrumentation))
#endif
long __wrap_sysconf(int name)
{
	return name == _SC_NPROCESSORS_CONF && cpuset() ? CPU_COUNT_PRETENDED : __real_sysconf(name);
}

struct birth {
	void *(*run)(void *);
	void *arg;
	uint32_t request;
};

static void *inherit_and_run(void *arg)
{
	struct birth birth = *(struct birth *)arg;

	free(arg);
	atomic_store_explicit(request_of(0), birth.request, memory_order_relaxed);
	return birth.run(birth.arg);
}

int machine_create_thread(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg)
{
	uint32_t request = request_for_child;

	request_for_child = 0;
	if (!cpuset())
		return __real_pthread_create(thread, attr, run, arg);
	if (request && !(request & cpuset()))
		return EINVAL;

	struct birth *birth = __real_calloc(1, sizeof(*birth));

	if (!birth)
		return EAGAIN;
	*birth = (struct birth){ run, arg,
		                 request ? request
		                         : atomic_load_explicit(request_of(0), memory_order_relaxed) };

	int error = __real_pthread_create(thread, attr, inherit_and_run, birth);

	if (error)
		free(birth);
	return error;
}

/* ---- Files ---- */

static int file_with(const char *text)
{
	int fd = memfd_create("pretended", MFD_CLOEXEC);

	if (fd < 0 || pwrite(fd, text, strlen(text), 0) < 0)
		abort();
	return fd;
}

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static bool is_missing(const char *path)
{
	if (atomic_load_explicit(&pretended_proc, memory_order_relaxed) != PROC_MISSING ||
	    !starts_with(path, "/proc/"))
		return false;
	errno = ENOENT;
	return true;
}

/* Like open() itself, this takes a mode whether or not the caller passed one. */
WRAP(int, open64, const char *path, int flags, mode_t mode)
{
	enum proc proc = atomic_load_explicit(&pretended_proc, memory_order_relaxed);
	int quota = atomic_load_explicit(&pretended_quota, memory_order_relaxed);
	char text[32];

	if (is_missing(path))
		return -1;
	if (proc != PROC_REAL && starts_with(path, "/proc/self/task/"))
		return file_with(proc == PROC_OF_RUNNING_STRANGERS ? "1 (other) R 0\n" : "1 (other) D 0\n");
	if (quota && strcmp(path, "/proc/self/cgroup") == 0)
		return file_with("0::/\n");
	if (quota && starts_with(path, "/sys/fs/cgroup/")) {
		snprintf(text, sizeof(text), "%d %d\n", quota * QUOTA_PERIOD, QUOTA_PERIOD);
		return file_with(quota == NO_QUOTA ? "max 100000\n" : text);
	}
	return __real_open64(path, flags, mode);
}

WRAP(ssize_t, readlink, const char *path, char *target, size_t size)
{
	return is_missing(path) ? -1 : __real_readlink(path, target, size);
}
