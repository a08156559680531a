#include "os/thread.h"

#include "os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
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

int thread_place(const struct cpus *cpus, int policy, int priority, int nice)
{
	struct sched_param param = { .sched_priority = priority };
	struct cpus current;

	if ((cpus_of_this_thread(&current) || memcmp(&current, cpus, sizeof(current)) != 0) &&
	    sched_setaffinity(0, sizeof(*cpus), cpus->sets))
		return -errno;
	if (thread_nice() != nice && setpriority(PRIO_PROCESS, 0, nice))
		return -errno;
	if (sched_getscheduler(0) != policy || policy_is_real_time(policy))
		return -pthread_setschedparam(pthread_self(), policy, &param);
	return 0;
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

bool thread_is_runnable(int tid)
{
	char path[48], stat[48] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	ssize_t length = read(fd, stat, sizeof(stat) - 1);
	close(fd);

	/* "tid (name) state numbers...", where the name may hold parentheses too. */
	const char *name_end = strrchr(stat, ')');
	return length > 0 && name_end && strncmp(name_end, ") R", 3) == 0;
}

uint64_t thread_cpu_time(pthread_t thread)
{
	clockid_t clock;

	return pthread_getcpuclockid(thread, &clock) == 0 ? clock_read(clock) : 0;
}

void thread_flush_signals(void)
{
	sigset_t mask;

	/* POSIX delivers a pending, unblocked signal before this call returns. */
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
}
