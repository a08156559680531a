#include "os/fork.h"

#include <pthread.h>

_Atomic unsigned forks_seen;

static void count_fork(void)
{
	atom_add(&forks_seen, 1, relaxed);
}

int fork_watch(void)
{
	static atomic_bool watching;

	/* Two racing callers both register, and then a fork counts twice, which does no harm. */
	if (atom_load(&watching, acquire))
		return 0;
	int error = pthread_atfork(NULL, NULL, count_fork);
	if (!error)
		atom_store(&watching, true, release);
	return -error;
}
