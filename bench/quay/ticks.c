/* How late a periodic timer is while its pool has other things to do. */
#include "tasks.h"
#include "workloads.h"

/* No timer but the periodic one comes due. */
#define FAR_AWAY (100 * SECOND)

static struct {
	struct quay_task task;
	uint64_t period;
	uint64_t first_due;
	uint64_t last_due;
	size_t count;
	uint64_t *run_at;
	size_t runs;
} ticks;

static void tick(struct quay_task *task)
{
	uint64_t time = now();

	/* This also bounds `runs` by `count`. */
	if (time < ticks.first_due + ticks.runs * ticks.period)
		fail("run %zu of the timer was early", ticks.runs);
	ticks.run_at[ticks.runs++] = time;
	if (time >= ticks.last_due && quay_task_cancel(task) != -EBUSY)
		fail("a running timer could not cancel itself");
}

static void await_cancelled(struct quay_task *task)
{
	int status;

	MUST(quay_task_wait(task, QUAY_FOREVER, &status));
	if (status != -ECANCELED)
		fail("a cancelled timer came back with %d", status);
}

static void cancel_and_await(struct quay_task *task)
{
	MUST(quay_task_cancel(task));
	await_cancelled(task);
}

/* The first tick comes after the warm-up. Returns when the last one is due. */
static uint64_t start_ticks(struct quay_pool *pool)
{
	uint64_t delay = warm_up_time();

	ticks.task.run = tick;
	ticks.period = positive_option("period", MILLISECOND);
	ticks.count = measured_time() / ticks.period + 1;
	ticks.run_at = allocate(ticks.count, sizeof(*ticks.run_at));
	/* Whatever a first timer sets up would otherwise come between our reading of the clock and Quay's,
	 * and count as lateness in every tick. */
	MUST(quay_task_schedule(pool, &ticks.task, FAR_AWAY, 0));
	cancel_and_await(&ticks.task);

	ticks.first_due = now() + delay;
	ticks.last_due = ticks.first_due + (ticks.count - 1) * ticks.period;
	MUST(quay_task_schedule(pool, &ticks.task, delay, ticks.period));
	return ticks.last_due;
}

/* A tick that was skipped is late until the next run, so a stall weighs as much as it lasted. */
static void report_lateness(void)
{
	uint64_t *lateness = allocate(ticks.count, sizeof(*lateness));

	await_cancelled(&ticks.task);
	for (size_t i = 0, run = 0; i < ticks.count; i++) {
		uint64_t due = ticks.first_due + i * ticks.period;

		while (run < ticks.runs && ticks.run_at[run] < due)
			run++;
		if (run == ticks.runs)
			fail("the timer ended before tick %zu", i);
		lateness[i] = ticks.run_at[run] - due;
	}
	report_percentiles(lateness, ticks.count);
	report("skipped", (double)(ticks.count - ticks.runs));
}

WORKLOAD(ticks_backlog)
{
	static struct peer *pool;

	pool = start_pool();
	flood_start(&pool, 1);
	sleep_until(start_ticks(as_pool(pool)));
	flood_stop();
	report_lateness();
}

WORKLOAD(ticks_recursion)
{
	struct quay_pool *pool = as_pool(start_pool());

	recurse_until(pool, start_ticks(pool));
	report_lateness();
}

static void arm_far_away(const struct wave *wave, size_t timer)
{
	uint64_t delay = FAR_AWAY + (uint64_t)(random_fraction() * FAR_AWAY);

	MUST(quay_task_schedule(wave->pool, &wave->tasks[timer], delay, 0));
}

static struct wave start_distant_timers(size_t count)
{
	struct wave wave = wave_of(as_pool(start_pool()), count, (struct quay_task){ .run = do_nothing });

	for (size_t i = 0; i < count; i++)
		arm_far_away(&wave, i);
	return wave;
}

static void end_distant_timers(const struct wave *wave)
{
	for (size_t i = 0; i < wave->count; i++)
		cancel_and_await(&wave->tasks[i]);
}

/* Each request in flight has a timeout. The oldest is answered in time, and a new one takes its place. */
WORKLOAD(ticks_timeouts)
{
	uint64_t per_second = positive_option("per_second", 100000);
	struct wave timeouts = start_distant_timers(positive_option("timers", 1000));
	uint64_t end = start_ticks(timeouts.pool);
	uint64_t began = now();
	uint64_t cancels = 0;

	for (; now() < end; cancels++) {
		size_t oldest = cancels % timeouts.count;

		sleep_until(began + cancels * SECOND / per_second);
		cancel_and_await(&timeouts.tasks[oldest]);
		arm_far_away(&timeouts, oldest);
	}
	report("per_second", (double)cancels * SECOND / (double)(now() - began));
	report_lateness();
	end_distant_timers(&timeouts);
}

WORKLOAD(ticks_distant)
{
	struct wave distant = start_distant_timers(positive_option("timers", 1000000));

	start_ticks(distant.pool);
	report_lateness();
	end_distant_timers(&distant);
}
