#include "os/thread.h"

#include "os/atomic.h"
#include "os/clock.h"
#include "os/compiler.h"
#include "os/file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void fill_blocked_signals(sigset_t *blocked, int open_signal)
{
	/* Blocking a fault would bypass the program's crash handler, and SIGPROF its profiler. */
	static const int always_open[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF };

	sigfillset(blocked);
	for (size_t i = 0; i < sizeof(always_open) / sizeof(*always_open); i++)
		sigdelset(blocked, always_open[i]);
	if (open_signal)
		sigdelset(blocked, open_signal);
}

static int set_attributes(pthread_attr_t *attributes, const struct thread_options *options)
{
	struct sched_param param = { .sched_priority = options->priority };
	int error = 0;

	if (options->stack_size)
		error = pthread_attr_setstacksize(attributes,
		                                  MAX(options->stack_size, (size_t)PTHREAD_STACK_MIN));
	if (!error && options->cpus)
		error = pthread_attr_setaffinity_np(attributes, sizeof(*options->cpus), options->cpus->sets);
	if (!error && policy_is_real_time(options->policy)) {
		pthread_attr_setinheritsched(attributes, PTHREAD_EXPLICIT_SCHED);
		pthread_attr_setschedpolicy(attributes, options->policy);
		error = pthread_attr_setschedparam(attributes, &param);
	}
	return error;
}

int thread_create(pthread_t *thread, const struct thread_options *options, void *(*body)(void *), void *arg)
{
	pthread_attr_t attributes;
	sigset_t blocked, before;

	pthread_attr_init(&attributes);
	int error = set_attributes(&attributes, options);
	if (!error) {
		fill_blocked_signals(&blocked, options->open_signal);
		pthread_sigmask(SIG_SETMASK, &blocked, &before);
		error = pthread_create(thread, &attributes, body, arg);
		pthread_sigmask(SIG_SETMASK, &before, NULL);
	}
	pthread_attr_destroy(&attributes);
	return -error;
}

static int thread_move(const struct cpus *cpus)
{
	struct cpus current;

	if (cpus_of_this_thread(&current) == 0 && cpus_are_equal(&current, cpus))
		return 0;
	return sched_setaffinity(0, sizeof(*cpus), cpus->sets) ? -errno : 0;
}

int thread_make_home(struct thread_home *home, bool chosen)
{
	bool is_first = !home->tid;
	struct cpus all = cpus_all(), cpuset;

	/* The kernel cuts any request down to the cpuset. A creator that had all of that was never confined
	 * by choice, so its pool may have whatever the cpuset becomes. */
	if (!chosen && is_first && thread_move(&all) == 0 && cpus_of_this_thread(&cpuset) == 0 &&
	    cpus_are_equal(&cpuset, &home->wanted))
		home->wanted = all;

	int error = thread_move(&home->wanted);
	/* The cpuset has moved away from them all. The kernel does the same for threads that are running. */
	if (error == -EINVAL && !(chosen && is_first))
		error = thread_move(&all);
	if (!error)
		home->tid = gettid();
	return error;
}

bool thread_leave_cpu(const struct thread_home *home)
{
	struct cpus allowed, at_home;
	int cpu = sched_getcpu();

	/* A mask that the program has chosen cannot be read back whole, so it is left alone. */
	if (cpu < 0 || cpus_of_this_thread(&allowed) || cpus_count(&allowed) < 2 ||
	    sched_getaffinity(home->tid, sizeof(at_home), at_home.sets) ||
	    !cpus_are_equal(&allowed, &at_home))
		return false;
	CPU_CLR_S((size_t)cpu, sizeof(allowed), allowed.sets);
	if (sched_setaffinity(0, sizeof(allowed), allowed.sets))
		return false;
	/* What was asked for, and not what was granted, or the thread would miss a cpuset that grows. */
	if (sched_setaffinity(0, sizeof(home->wanted), home->wanted.sets) == 0)
		return true;
	allowed = cpus_all();
	return sched_setaffinity(0, sizeof(allowed), allowed.sets) == 0;
}

int thread_set_priority(int policy, int priority, int nice)
{
	struct sched_param param = { .sched_priority = priority };

	if (thread_nice() != nice && setpriority(PRIO_PROCESS, 0, nice))
		return -errno;
	if (sched_getscheduler(0) != policy || policy_is_real_time(policy))
		return -pthread_setschedparam(pthread_self(), policy, &param);
	return 0;
}

bool thread_set_batch(bool batch)
{
	return sched_getscheduler(0) == (batch ? SCHED_OTHER : SCHED_BATCH) &&
	       !pthread_setschedparam(pthread_self(), batch ? SCHED_BATCH : SCHED_OTHER,
	                              &(struct sched_param){ 0 });
}

bool policy_is_real_time(int policy)
{
	return policy == SCHED_FIFO || policy == SCHED_RR;
}

int thread_nice(void)
{
	/* On Linux this is the calling thread's value, not the process's. */
	return getpriority(PRIO_PROCESS, 0);
}

unsigned long thread_timer_slack(void)
{
	int slack = prctl(PR_GET_TIMERSLACK, 0ul, 0ul, 0ul, 0ul);

	return slack > 0 ? (unsigned long)slack : 0;
}

void thread_set_timer_slack(unsigned long slack)
{
	prctl(PR_SET_TIMERSLACK, slack, 0ul, 0ul, 0ul);
}

static bool continues_utf8_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

void thread_format_name(char name[THREAD_NAME_SIZE], const char *base, const char *suffix)
{
	size_t kept = strnlen(base, THREAD_NAME_SIZE - sizeof("-") - strlen(suffix));

	while (kept > 0 && continues_utf8_character(base[kept]))
		kept--;
	snprintf(name, THREAD_NAME_SIZE, "%.*s-%s", (int)kept, base, suffix);
}

uintptr_t thread_stack_limit(pthread_t thread)
{
	pthread_attr_t attributes;
	void *low = NULL;
	size_t size;

	if (pthread_getattr_np(thread, &attributes) == 0) {
		pthread_attr_getstack(&attributes, &low, &size);
		pthread_attr_destroy(&attributes);
	}
	return (uintptr_t)low;
}

void thread_yield(void)
{
	sched_yield();
}

long thread_sleep_count(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

struct thread_handle thread_own_handle(void)
{
	struct thread_handle handle = { 0 };
	char link[48] = "";

	pthread_getcpuclockid(pthread_self(), &handle.cpu_clock);
	/* "pid/task/tid". Where /proc is another namespace's, gettid() would name the wrong thread. */
	if (readlink("/proc/thread-self", link, sizeof(link) - 1) > 0)
		handle.proc_id = (int)strtol(basename(link), NULL, 10);
	return handle;
}

uint64_t thread_cpu_time(struct thread_handle thread)
{
	return clock_read(thread.cpu_clock);
}

static enum activity activity_in_proc(struct thread_handle thread)
{
	enum {
		STATE_FIELD = 3,
		CPU_FIELD = 39
	};
	char path[48], stat[1024];

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", thread.proc_id);
	if (!thread.proc_id || !file_read(path, stat, sizeof(stat)))
		return ACTIVITY_ASLEEP;

	/* "tid (name) state numbers...", where the name may hold parentheses too. */
	const char *space = strrchr(stat, ')');
	if (!space || strncmp(++space, " R", 2) != 0)
		return space && strncmp(space, " D", 2) == 0 ? ACTIVITY_IN_KERNEL_WAIT : ACTIVITY_ASLEEP;
	for (int field = STATE_FIELD; space && field < CPU_FIELD; field++)
		space = strchr(space + 1, ' ');
	return space && strtol(space, NULL, 10) == sched_getcpu() ? ACTIVITY_WAITS_HERE
	                                                          : ACTIVITY_WAITS_ELSEWHERE;
}

/* A thread's clock is ten times cheaper to read than /proc, and settles most cases. */
enum activity thread_activity(struct thread_handle thread, _Atomic uint64_t *asleep_at)
{
	uint64_t cpu_time = thread_cpu_time(thread);

	if (cpu_time == atom_load(asleep_at, relaxed))
		return ACTIVITY_ASLEEP;
	if (thread_cpu_time(thread) != cpu_time)
		return ACTIVITY_RUNNING;

	enum activity activity = activity_in_proc(thread);
	if (activity == ACTIVITY_ASLEEP)
		atom_store(asleep_at, cpu_time, relaxed);
	return activity;
}

void thread_flush_signals(void)
{
	sigset_t mask;

	/* POSIX delivers a pending, unblocked signal before this call returns. */
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
}
