#include "gate.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "seam.h"

static void futex(atomic_int *word, int operation, int value)
{
	int saved = errno;

	__real_syscall(SYS_futex, word, operation, value, NULL, NULL, 0);
	errno = saved;
}

void gate_wait(void *arg)
{
	struct gate *gate = arg;
	int place = atomic_fetch_add_explicit(&gate->arrived, 1, memory_order_release);
	int passes;

	while ((passes = atomic_load_explicit(&gate->passes, memory_order_acquire)) <= place)
		futex(&gate->passes, FUTEX_WAIT_PRIVATE, passes);
}

void gate_spin(void *arg)
{
	struct gate *gate = arg;
	int place = atomic_fetch_add_explicit(&gate->arrived, 1, memory_order_release);

	while (atomic_load_explicit(&gate->passes, memory_order_acquire) <= place)
		continue;
}

void gate_release(struct gate *gate, int count)
{
	atomic_fetch_add_explicit(&gate->passes, count, memory_order_release);
	futex(&gate->passes, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void gate_open(struct gate *gate)
{
	atomic_store_explicit(&gate->passes, INT_MAX, memory_order_release);
	futex(&gate->passes, FUTEX_WAKE_PRIVATE, INT_MAX);
}

int gate_arrived(struct gate *gate)
{
	return ticks(&gate->arrived);
}

static struct gate *join(struct meeting *meeting)
{
	if (atomic_fetch_add_explicit(&meeting->present, 1, memory_order_relaxed) + 1 == meeting->parties)
		gate_open(&meeting->gate);
	return &meeting->gate;
}

void meet(void *meeting)
{
	gate_wait(join(meeting));
}

void meet_spinning(void *meeting)
{
	gate_spin(join(meeting));
}

void tick(void *counter)
{
	atomic_fetch_add_explicit((atomic_int *)counter, 1, memory_order_release);
}

int ticks(atomic_int *counter)
{
	return atomic_load_explicit(counter, memory_order_acquire);
}

void do_nothing(void *unused)
{
	(void)unused;
}

void exit_thread(void *unused)
{
	pthread_exit(unused);
}
