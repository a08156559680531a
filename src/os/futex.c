#include "os/futex.h"

#include "os/clock.h"
#include "os/compiler.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

bool futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline)
{
	KEEP_ERRNO;
	struct timespec until = time_to_timespec(deadline);

	/* Of the waits, only the bitset form takes an absolute time. */
	long result = syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
	                      deadline == QUAY_FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
	return result == 0 || errno != ETIMEDOUT;
}

void futex_wake(_Atomic uint32_t *word)
{
	KEEP_ERRNO;

	syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void futex_nap(uint64_t time)
{
	_Atomic uint32_t never_woken = 0;

	for (uint64_t deadline = deadline_after(time); futex_wait(&never_woken, 0, deadline);)
		;
}
