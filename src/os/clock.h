/* Time, in nanoseconds on CLOCK_MONOTONIC. Arithmetic saturates at QUAY_FOREVER. */
#pragma once

#include "os/compiler.h"

#include <quay/base.h>
#include <time.h>

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return QUAY_SEC((uint64_t)time.tv_sec) + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline uint64_t time_add(uint64_t time, uint64_t span)
{
	return span > QUAY_FOREVER - time ? QUAY_FOREVER : time + span;
}

static inline uint64_t deadline_after(uint64_t timeout)
{
	return timeout == QUAY_FOREVER ? QUAY_FOREVER : time_add(clock_now(), timeout);
}

static inline void bring_forward(uint64_t *deadline, uint64_t time)
{
	if (time < *deadline)
		*deadline = time;
}

static inline bool deadline_has_passed(uint64_t deadline)
{
	return deadline != QUAY_FOREVER && clock_now() >= deadline;
}

static inline void spin_for(uint64_t time)
{
	for (uint64_t end = deadline_after(time); clock_now() < end;)
		cpu_relax();
}

static inline struct timespec time_to_timespec(uint64_t time)
{
	return (struct timespec){ (time_t)(time / QUAY_SEC(1)), (long)(time % QUAY_SEC(1)) };
}
