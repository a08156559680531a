/* Timers, for executors that have them. Their delays are scattered, so that none is armed in order. */
#include "workloads.h"

/* No timer that is to be cancelled comes due. */
#define FAR_AWAY (100 * SECOND)
/* Every timer that is to fire is armed before the first does. */
#define HEAD_START (5 * MILLISECOND)

static uint64_t *fired_at;

void timer_ended(size_t timer, bool fired)
{
	if (fired != (fired_at != NULL))
		fail("timer %zu %s", timer, fired ? "fired after its cancel" : "was dropped");
	if (fired)
		fired_at[timer] = now();
	tally_job(NULL);
}

/* Multiples of the golden ratio spread evenly and in no order. */
static uint64_t scatter(size_t timer, uint64_t span)
{
	return (uint64_t)((double)(uint32_t)(timer * 0x9e3779b9U) / 0x1p32 * (double)span);
}

struct pass {
	uint64_t arming;
	uint64_t cancelling; /* until the last timer has come back */
};

static struct pass arm_and_cancel(const struct timers *timers, size_t count)
{
	uint64_t total = tally_total() + count;
	uint64_t began = now();

	for (size_t i = 0; i < count; i++)
		timers->arm(i, FAR_AWAY + scatter(i, FAR_AWAY));

	uint64_t armed = now();

	for (size_t i = 0; i < count; i++)
		timers->cancel(i);
	tally_await(total);
	return (struct pass){ .arming = armed - began, .cancelling = now() - armed };
}

static void measure_cancelling(const struct timers *timers, size_t count)
{
	struct pass sum = { 0 };
	uint64_t timed = 0;

	arm_and_cancel(timers, count);
	while (timed == 0 || sum.arming + sum.cancelling < measured_time()) {
		struct pass pass = arm_and_cancel(timers, count);

		sum.arming += pass.arming;
		sum.cancelling += pass.cancelling;
		timed += count;
	}
	tally_check(count + timed);
	report("arm", (double)sum.arming / (double)timed);
	report("cancel", (double)sum.cancelling / (double)timed);
}

static void measure_firing(const struct timers *timers, size_t count)
{
	uint64_t *due_at = allocate(count, sizeof(*due_at));

	fired_at = allocate(count, sizeof(*fired_at));
	for (size_t i = 0; i < count; i++) {
		uint64_t delay = HEAD_START + scatter(i, measured_time());

		due_at[i] = now() + delay;
		timers->arm(i, delay);
	}
	sleep_for(HEAD_START + measured_time());
	tally_check(count);
	for (size_t i = 0; i < count; i++) {
		if (fired_at[i] < due_at[i])
			fail("timer %zu fired early", i);
		fired_at[i] -= due_at[i];
	}
	report_percentiles(fired_at, count);
}

void measure_timers(const struct timers *timers, size_t count)
{
	if (option("fire", 0))
		measure_firing(timers, count);
	else
		measure_cancelling(timers, count);
}
