/* The rest of what the library asks of Linux, glibc and liburcu. */
#include "machine.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define NANOSECONDS 1000000000
#define SECONDS_PER_YEAR 31536000
#define MAX_EVENT_FDS 32

static struct {
	bool futexes_return_early;
	int event_fd_count;
	struct event_fd {
		bool is_open;
		uint64_t value;
	} event_fds[MAX_EVENT_FDS];
} state;

void system_reset(void)
{
	state = (__typeof__(state)){ .futexes_return_early = !options.even_pace && sim_one_in(4) };
}

void system_check_closed(void)
{
	for (int i = 0; i < state.event_fd_count; i++)
		sim_check(!state.event_fds[i].is_open, "a descriptor was never closed");
}

const char *sim_take_slow_call(void)
{
	const char *name = self->slow_call;

	self->slow_call = NULL;
	return name;
}

static int fail_with(int error)
{
	errno = error;
	return -1;
}

/* ---- Futexes, mutexes and the clock ---- */

static uint64_t deadline_of(const struct timespec *until)
{
	if (!until || until->tv_sec > SECONDS_PER_YEAR)
		return SIM_FOREVER;
	return (uint64_t)until->tv_sec * NANOSECONDS + (uint64_t)until->tv_nsec;
}

static long futex_wait(const uint32_t *word, uint32_t expected, const struct timespec *until)
{
	memory_touch(word, false);
	if (*word != expected)
		return fail_with(EAGAIN);
	if (state.futexes_return_early && sim_one_in(4))
		return sim_one_in(2) ? 0 : fail_with(EINTR);
	return sleep_on(word, deadline_of(until)) ? 0 : fail_with(ETIMEDOUT);
}

long WRAP(syscall)(long number, ...)
{
	va_list args;

	va_start(args, number);
	const uint32_t *word = va_arg(args, const uint32_t *);
	int operation = va_arg(args, int);
	uint32_t value = va_arg(args, uint32_t);
	const struct timespec *until = va_arg(args, const struct timespec *);
	va_end(args);

	if (number == SYS_futex && operation == FUTEX_WAKE_PRIVATE) {
		system_step(CALLER, "futex wake");
		int woken = wake(word, (int)value);
		if (options.even_pace && woken)
			pace_charge(PACE_WAKE_CALL);
		return woken;
	}
	sim_check(number == SYS_futex && operation == FUTEX_WAIT_BITSET_PRIVATE,
	          "system call %ld, operation %d, is not simulated", number, operation);
	slow_step(CALLER, "futex wait");
	return futex_wait(word, value, until);
}

int WRAP(pthread_mutex_lock)(pthread_mutex_t *mutex)
{
	slow_step(CALLER, "lock");
	for (memory_touch(mutex, true); mutex->__data.__lock; memory_touch(mutex, true))
		sleep_on(mutex, SIM_FOREVER);
	mutex->__data.__lock = true;
	observe_sync(mutex, ACCESS_ACQUIRES);
	return 0;
}

int WRAP(pthread_mutex_trylock)(pthread_mutex_t *mutex)
{
	slow_step(CALLER, "try to lock");
	memory_touch(mutex, true);
	if (mutex->__data.__lock)
		return EBUSY;
	mutex->__data.__lock = true;
	observe_sync(mutex, ACCESS_ACQUIRES);
	return 0;
}

int WRAP(pthread_mutex_unlock)(pthread_mutex_t *mutex)
{
	slow_step(CALLER, "unlock");
	memory_touch(mutex, true);
	observe_sync(mutex, ACCESS_RELEASES);
	mutex->__data.__lock = false;
	wake(mutex, INT_MAX);
	return 0;
}

int WRAP(clock_gettime)(clockid_t clock, struct timespec *result)
{
	self->slow_call = "clock_gettime";
	step_reading_clock(CALLER);

	uint64_t time = clock >= FIRST_CPU_CLOCK ? threads[clock - FIRST_CPU_CLOCK].cpu_time : now;
	*result = (struct timespec){ (time_t)(time / NANOSECONDS), (long)(time % NANOSECONDS) };
	return 0;
}

/* ---- Facts about threads ---- */

static struct sim_thread *unjoined(pthread_t handle)
{
	struct sim_thread *thread = (struct sim_thread *)handle;

	sim_check(thread->state != THREAD_UNUSED, "thread %d was used after it was joined", thread->index);
	return thread;
}

int WRAP(pthread_getcpuclockid)(pthread_t thread, clockid_t *clock)
{
	*clock = FIRST_CPU_CLOCK + unjoined(thread)->index;
	return 0;
}

int WRAP(getrusage)(int who, struct rusage *usage)
{
	(void)who;
	slow_step(CALLER, "getrusage");
	usage->ru_nvcsw = self->sleeps;
	return 0;
}

int WRAP(gettid)(void)
{
	return FIRST_TID + self->index;
}

int WRAP(sched_getscheduler)(void)
{
	return self->policy;
}

int WRAP(pthread_setschedparam)(pthread_t thread, int policy)
{
	slow_step(CALLER, "pthread_setschedparam");
	unjoined(thread)->policy = policy;
	return 0;
}

int WRAP(pthread_kill)(pthread_t thread, int signal)
{
	(void)signal;
	slow_step(CALLER, "pthread_kill");
	unjoined(thread)->signalled = true;
	return 0;
}

/* A signal is delivered as late as POSIX allows, which is here. */
int WRAP(pthread_sigmask)(void)
{
	self->signalled = false;
	return 0;
}

bool sim_signal_is_pending(void)
{
	return self->signalled;
}

/* The answer 0 suits all of these: success, a nice value, and a timer slack. */
#define DEFINE_ZERO(name)     \
	long WRAP(name)(void) \
	{                     \
		return 0;     \
	}

DEFINE_ZERO(pthread_setname_np)
DEFINE_ZERO(getpriority)
DEFINE_ZERO(prctl)

/* ---- Descriptors ---- */

static struct event_fd *event_fd(int fd)
{
	unsigned index = (unsigned)(fd - FIRST_EVENT_FD);

	sim_check(index < MAX_EVENT_FDS && state.event_fds[index].is_open, "descriptor %d is not open", fd);
	return &state.event_fds[index];
}

int WRAP(eventfd)(unsigned value, int flags)
{
	(void)flags;
	slow_step(CALLER, "eventfd");
	sim_check(state.event_fd_count < MAX_EVENT_FDS, "MAX_EVENT_FDS is too small");
	state.event_fds[state.event_fd_count] = (struct event_fd){ true, value };
	return FIRST_EVENT_FD + state.event_fd_count++;
}

int WRAP(eventfd_write)(int fd, uint64_t value)
{
	slow_step(CALLER, "eventfd_write");
	event_fd(fd)->value += value;
	return 0;
}

int WRAP(eventfd_read)(int fd, uint64_t *value)
{
	slow_step(CALLER, "eventfd_read");
	*value = event_fd(fd)->value;
	event_fd(fd)->value = 0;
	return *value ? 0 : fail_with(EAGAIN);
}

bool sim_is_readable(int fd)
{
	system_step(CALLER, "poll");
	return event_fd(fd)->value;
}

int WRAP(close)(int fd)
{
	slow_step(CALLER, "close");
	if (fd >= FIRST_EVENT_FD)
		event_fd(fd)->is_open = false;
	return 0;
}

/* ---- liburcu ---- */

void urcu_bp_register_thread(void)
{
}

void urcu_bp_read_lock(void)
{
	self->rcu_depth++;
}

void urcu_bp_read_unlock(void)
{
	if (--self->rcu_depth == 0)
		wake(&self->rcu_depth, INT_MAX);
}

void urcu_bp_synchronize_rcu(void)
{
	slow_step(CALLER, "a grace period");
	for (int i = 0; i < thread_count; i++)
		if (threads[i].rcu_depth)
			sleep_on(&threads[i].rcu_depth, SIM_FOREVER);
}
