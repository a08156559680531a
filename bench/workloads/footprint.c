/* What a pool costs while it idles, and while it holds a backlog. */
#include "workloads.h"

#include <malloc.h>
#include <sys/resource.h>

#define SETTLING_TIME (20 * MILLISECOND)

static double heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return (double)(heap.uordblks + heap.hblkhd);
}

/* Unlike the heap, this sees stacks and an executor's own mappings. */
static double resident_bytes(void)
{
	return (double)process_status("RssAnon") * 1024;
}

static long others_sleeps(void)
{
	struct rusage all;
	struct rusage own;

	getrusage(RUSAGE_SELF, &all);
	getrusage(RUSAGE_THREAD, &own);
	return all.ru_nvcsw - own.ru_nvcsw;
}

WORKLOAD(idle)
{
	double heap_before = heap_bytes();
	double resident_before = resident_bytes();
	struct peer *pool = start_pool();
	uint64_t jobs = option("jobs", 1000);

	for (uint64_t i = 0; i < jobs; i++)
		peer_submit(pool, tally_job, NULL);
	tally_check(jobs);
	sleep_for(SETTLING_TIME);

	uint64_t began = now();
	uint64_t cpu_before = others_cpu_time();
	long sleeps_before = others_sleeps();

	sleep_for(measured_time());

	double elapsed = (double)(now() - began);
	uint64_t cpu_after = others_cpu_time();
	/* Reading the two clocks behind it takes a moment, which varies. */
	uint64_t cpu = cpu_after > cpu_before ? cpu_after - cpu_before : 0;

	report("cpu", (double)cpu / elapsed);
	report("wakeups", (double)(others_sleeps() - sleeps_before) * SECOND / elapsed);
	report("heap", heap_bytes() - heap_before);
	report("resident", resident_bytes() - resident_before);
}

/* The share of `grown` that is still resident once it is as good as gone, or `patience` has passed. */
static double share_kept(double before, double grown, uint64_t patience)
{
	uint64_t end = now() + patience;

	while (resident_bytes() - before > grown / 100 && now() < end)
		sleep_for(SETTLING_TIME);

	double kept = resident_bytes() - before;

	return kept > 0 && grown > 0 ? kept / grown : 0;
}

WORKLOAD(backlog)
{
	struct peer *pool = start_pool();
	uint64_t jobs = option("jobs", 1000000);

	gate_close(pool, option("max_threads", 1));

	double before = resident_bytes();
	uint64_t began = now();

	for (uint64_t i = 0; i < jobs; i++)
		peer_submit(pool, tally_job, NULL);
	report("submit", (double)(now() - began) / (double)jobs);

	double grown = resident_bytes() - before;

	report("bytes", grown / (double)jobs);
	gate_open();
	tally_check(jobs);
	report("kept", share_kept(before, grown, option("patience", 0)));
}
