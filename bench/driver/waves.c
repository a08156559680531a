/* Timing of a call that is repeated on the driver's own thread. */
#include "driver.h"

static uint64_t calls_made;

/* Reads the clock after ever longer stretches, so that it does not weigh on a short call. */
static double repeat_for(uint64_t time, void (*call)(void *), void *arg)
{
	uint64_t began = now();
	uint64_t calls = 0;
	uint64_t elapsed;

	do {
		for (uint64_t end = calls + calls / 8 + 1; calls < end; calls++)
			call(arg);
		elapsed = now() - began;
	} while (elapsed < time);
	calls_made += calls;
	return (double)elapsed / (double)calls;
}

double time_call(void (*call)(void *), void *arg)
{
	repeat_for(warm_up_time(), call, arg);
	return repeat_for(measured_time(), call, arg);
}

void measure_waves(void (*wave)(void *), void *arg, uint64_t jobs)
{
	report("rate", (double)jobs * MICROSECOND / time_call(wave, arg));
	tally_check(calls_made * jobs);
}
