/* A parallel loop, for executors that have one. The amount of work is fixed, so its time is nominal. */
#include "workloads.h"

/* Each step waits for the multiplication before it, which takes three cycles. */
#define STEPS_PER_MICROSECOND 1000
#define MULTIPLIER UINT64_C(6364136223846793005)

static struct {
	void (*run)(size_t items);
	size_t items;
	uint64_t *steps;
	uint64_t *sums;
} loop CACHE_ALIGNED;
static struct {
	CACHE_ALIGNED uint64_t loops;
} finished;

/* Aligned, so that its loop falls on the same line in every driver. */
CACHE_ALIGNED void loop_item(size_t item)
{
	uint64_t product = 1;

	for (uint64_t left = loop.steps[item]; left > 0; left--) {
		product *= MULTIPLIER;
		/* Keeps the compiler from folding several steps into one. */
		__asm__("" : "+r"(product));
	}
	loop.sums[item] += product;
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
	uint64_t product = 1;

	for (; exponent > 0; exponent /= 2, base *= base) {
		if (exponent % 2)
			product *= base;
	}
	return product;
}

/* Skewed items are like the rows of a triangular matrix: they fall from twice the mean to nothing. */
static void share_out_work(uint64_t work, bool skewed)
{
	double mean = (double)work * STEPS_PER_MICROSECOND / MICROSECOND / (double)loop.items;

	for (size_t i = 0; i < loop.items; i++) {
		double weight = skewed ? 2 * (double)(loop.items - i) / (double)(loop.items + 1) : 1;

		loop.steps[i] = (uint64_t)(mean * weight);
	}
}

static void run_loop(void *unused)
{
	(void)unused;
	loop.run(loop.items);
	finished.loops++;
}

static double median_after_rests(uint64_t rest)
{
	size_t count = measured_time() / rest + 1;
	uint64_t *times = allocate(count, sizeof(*times));

	run_loop(NULL);
	for (size_t i = 0; i < count; i++) {
		sleep_for(rest);

		uint64_t began = now();

		run_loop(NULL);
		times[i] = now() - began;
	}
	return percentile(times, count, 50);
}

void measure_loop(void (*run)(size_t items))
{
	uint64_t rest = option("rest", 0);

	loop.run = run;
	loop.items = positive_option("items", 1000);
	loop.steps = allocate(loop.items, sizeof(*loop.steps));
	loop.sums = allocate(loop.items, sizeof(*loop.sums));
	share_out_work(positive_option("work", MILLISECOND), option("skewed", 0));

	usage_begin();
	report("loops", SECOND / (rest ? median_after_rests(rest) : time_call(run_loop, NULL)));
	usage_report();
	for (size_t i = 0; i < loop.items; i++) {
		if (loop.sums[i] != finished.loops * power(MULTIPLIER, loop.steps[i]))
			fail("wrong answer: item %zu did not run once in each loop", i);
	}
}
