#include "threads.h"

#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "gate.h"
#include "seam.h"

#define MOST_THREADS 256

/* Criterion and the sanitizers have threads of their own. */
static int first_threads[MOST_THREADS], first_thread_count;
static struct gate freezer;
static atomic_int thawed;
static bool left_threads_behind;

void errand_job(void *arg)
{
	struct errand *errand = arg;

	atomic_store_explicit(&errand->tid, gettid(), memory_order_relaxed);
	errand->result = errand->run(errand->arg);
	atomic_store_explicit(&errand->done, true, memory_order_release);
}

static void *errand_thread(void *errand)
{
	errand_job(errand);
	return NULL;
}

void errand_start(struct errand *errand, int (*run)(void *arg), void *arg)
{
	*errand = (struct errand){ .run = run, .arg = arg };
	assert_ok(__real_pthread_create(&errand->thread, NULL, errand_thread, errand));
}

int errand_join(struct errand *errand)
{
	assert_ok(pthread_join(errand->thread, NULL));
	return errand->result;
}

int on_a_new_thread(int (*run)(void *arg), void *arg)
{
	struct errand errand = { .run = run, .arg = arg };
	int error = __real_pthread_create(&errand.thread, NULL, errand_thread, &errand);

	if (!error)
		error = pthread_join(errand.thread, NULL);
	return error ? -error : errand.result;
}

bool errand_done(struct errand *errand)
{
	return atomic_load_explicit(&errand->done, memory_order_acquire);
}

int errand_result(struct errand *errand)
{
	await(errand_done(errand));
	return errand->result;
}

int errand_tid(struct errand *errand)
{
	await(ticks(&errand->tid));
	return ticks(&errand->tid);
}

static bool is_asleep(int tid)
{
	char path[64], line[256] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);

	FILE *file = fopen(path, "re");

	if (!file)
		return false;

	const char *name_end = fgets(line, sizeof(line), file) ? strrchr(line, ')') : NULL;

	fclose(file);
	return name_end && name_end[2] == 'S';
}

void await_blocked(struct errand *errand)
{
	int tid = errand_tid(errand);

	await(is_asleep(tid) || errand_done(errand));
	cr_assert(!errand_done(errand), "the call returned %d instead of blocking", errand->result);
}

static void handle(int signal, void (*handler)(int))
{
	assert_ok(sigaction(signal, &(struct sigaction){ .sa_handler = handler }, NULL));
}

static void stand_still(int signal)
{
	(void)signal;
	gate_wait(&freezer);
	tick(&thawed);
}

void freeze(int tid)
{
	handle(SIGPROF, stand_still);
	assert_ok(tgkill(getpid(), tid, SIGPROF));
	await_eq(gate_arrived(&freezer), ticks(&thawed) + 1);
}

void thaw(void)
{
	gate_release(&freezer, 1);
	await_eq(ticks(&thawed), gate_arrived(&freezer));
}

static void shrug(int signal)
{
	(void)signal;
}

void catch_signal(int signal)
{
	handle(signal, shrug);
}

static bool is_new(int tid)
{
	for (int i = 0; i < first_thread_count; i++)
		if (first_threads[i] == tid)
			return false;
	return true;
}

int new_threads(int *tids, int count)
{
	DIR *tasks = opendir("/proc/self/task");
	int found = 0;

	for (struct dirent *entry; tasks && (entry = readdir(tasks));) {
		int tid = (int)strtol(entry->d_name, NULL, 10);

		if (tid && is_new(tid) && found++ < count)
			tids[found - 1] = tid;
	}
	return tasks && closedir(tasks) == 0 ? found : -1;
}

void note_first_threads(void)
{
	first_thread_count = new_threads(first_threads, MOST_THREADS);
}

uint64_t cpu_time_of(int tid)
{
	/* The kernel's name for a thread's CPU clock, as pthread_getcpuclockid() spells it. */
	clockid_t clock = (clockid_t)(~(unsigned)tid << 3 | 6);
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return QUAY_SEC((uint64_t)time.tv_sec) + (uint64_t)time.tv_nsec;
}

uint64_t new_threads_cpu_time(void)
{
	int tids[MOST_THREADS] = { 0 }, count = new_threads(tids, MOST_THREADS);
	uint64_t time = 0;

	assert_le(count, MOST_THREADS);
	for (int i = 0; i < count; i++)
		time += cpu_time_of(tids[i]);
	return time;
}

static bool are_all_asleep(void)
{
	uint64_t before = new_threads_cpu_time();
	int tids[MOST_THREADS] = { 0 }, count = new_threads(tids, MOST_THREADS);

	for (int i = 0; i < count; i++)
		if (!is_asleep(tids[i]))
			return false;
	/* None has run meanwhile, so none has woken another. */
	return new_threads_cpu_time() == before;
}

void await_all_asleep(void)
{
	await(are_all_asleep());
}

int allowed_cpus(void)
{
	cpu_set_t set;

	return sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set) : -1;
}

int allowed_cpu(int index)
{
	cpu_set_t set;

	if (sched_getaffinity(0, sizeof(set), &set) != 0)
		return -1;
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &set) && index-- == 0)
			return (int)cpu;
	return -1;
}

int pin_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((size_t)cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

/* LeakSanitizer asks this at exit. In a child it would call all that the parent's other threads held a leak.
 */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
	return left_threads_behind;
}

int child_start(int (*run)(void *arg), void *arg)
{
	bool has_threads = new_thread_count() > 0;
	int pid = fork();

	if (pid != 0)
		return pid;
	left_threads_behind = has_threads;
	/* A child that hangs must not outlive the test that gave up on it. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	exit(run(arg));
}

int child_join(int pid)
{
	int status = 0;

	assert_le(1, pid);
	await_eq(waitpid(pid, &status, WNOHANG), pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}
