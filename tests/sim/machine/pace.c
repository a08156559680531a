/* Each thread keeps its own time, and the one that is furthest behind runs next. */
#include "machine.h"
#include "pause.h"

#include <sys/param.h>

/* How far a thread may get ahead, which saves switches and is well below a line's transfer. */
#define SLACK 16

static uint64_t times[MAX_THREADS], runner_up_time;

void pace_admit(const struct sim_thread *thread)
{
	times[thread->index] = now + PACE_WAKE_UP;
	runner_up_time = MIN(runner_up_time, times[thread->index]);
}

void pace_charge(uint64_t time)
{
	times[self->index] += time;
	self->cpu_time += time;
}

void sim_pause(void)
{
	if (options.even_pace)
		pace_charge(PACE_PAUSE);
}

bool pace_step(void)
{
	pace_charge(PACE_STEP);
	if (times[self->index] - SLACK > runner_up_time)
		return true;
	now = MAX(now, times[self->index]);
	return false;
}

struct sim_thread *pace_next(void)
{
	uint64_t earliest = SIM_FOREVER;
	int first = 0;

	if (self->state != THREAD_RUNNABLE)
		times[self->index] = SIM_FOREVER;
	runner_up_time = SIM_FOREVER;
	for (int i = 0; i < thread_count; i++) {
		if (times[i] >= runner_up_time)
			continue;
		runner_up_time = MAX(times[i], earliest);
		if (times[i] < earliest) {
			earliest = times[i];
			first = i;
		}
	}
	if (earliest == SIM_FOREVER)
		return NULL;
	now = MAX(now, earliest);
	return &threads[first];
}
