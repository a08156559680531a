#include "driver.h"

#include <stdlib.h>

static int compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left;
	uint64_t b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

double percentile(uint64_t *samples, size_t count, unsigned percent)
{
	if (count == 0)
		fail("the run was too short to take a sample");
	qsort(samples, count, sizeof(*samples), compare);

	size_t rank = (count * percent + 99) / 100;

	return (double)samples[rank - 1];
}

void report_percentiles(uint64_t *samples, size_t count)
{
	report("p50", percentile(samples, count, 50));
	report("p99", percentile(samples, count, 99));
}
