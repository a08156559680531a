/* What a run costs beside its main figure: CPU, threads and memory. */
#include "driver.h"

static uint64_t began;
static uint64_t cpu_before;

void usage_begin(void)
{
	began = now();
	cpu_before = process_cpu_time();
}

void usage_report(void)
{
	double elapsed = (double)(now() - began);

	report("elapsed", elapsed);
	report("cpu", (double)(process_cpu_time() - cpu_before) / elapsed);
	report_peaks();
}

void report_peaks(void)
{
	/* No executor here retires a thread within ten seconds, so the last count is the highest. A thread
	 * that sampled it would compete with the workers. */
	report("threads", (double)(process_status("Threads") - 1));
	report("memory", (double)process_status("VmHWM") * 1024);
}
