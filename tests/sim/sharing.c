/*
 * Counts the writes to shared cache lines for each job of a flood, and fails above a limit.
 *
 * Every thread has a core of its own, all of one speed. A write counts if another core has a copy of the
 * line, which has to be taken from it; a failed CAS is a write. A line serves one writer at a time, so
 * sharing slows threads down. The lines that carry the jobs themselves are prefetched, and counted apart.
 */
#include "machine/machine.h"

#include <quay/quay.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define MOST_SHARED_WRITES 0.05

/* Long enough for 64 workers to wake each other, and for a backlog that grows to reach its bound. */
#define WARM_UP_TIME QUAY_MS(8)
#define COUNT_TIME QUAY_MS(6)

#define LINE_SIZE 64
#define MAX_LINES (1 << 20)
#define MAX_SITES (1 << 12)

/* Sites with fewer shared writes for each job are left out of the report. */
#define WORTH_LISTING 0.0005

static struct line {
	uintptr_t number;
	uint64_t holders[MAX_THREADS / 64];
	uint64_t busy_until;
	bool carries_jobs;
} lines[MAX_LINES];

static struct site {
	const void *address;
	uint64_t shared_writes;
} sites[MAX_SITES];

static struct {
	int submitters, cpus;
	struct quay_pool *pool;
	bool is_counting;
	uint64_t jobs_run, shared_writes, payload_writes, read_misses;
} flood;

static _Thread_local bool is_submitter;

static void job(void *unused)
{
	(void)unused;
	flood.jobs_run += flood.is_counting;
}

static struct line *line_at(const void *address)
{
	uintptr_t number = (uintptr_t)address / LINE_SIZE;
	size_t place = number % MAX_LINES;

	while (lines[place].number && lines[place].number != number)
		place = (place + 4099) % MAX_LINES;
	lines[place].number = number;
	return &lines[place];
}

static struct site *site_at(const void *address)
{
	size_t place = (uintptr_t)address % MAX_SITES;

	while (sites[place].address && sites[place].address != address)
		place = (place + 1) % MAX_SITES;
	sites[place].address = address;
	return &sites[place];
}

static void touch(struct line *line, bool writes, const void *site)
{
	uint64_t *word = &line->holders[self->index / 64], me = UINT64_C(1) << self->index % 64, others = 0;
	bool had_it = *word & me;

	*word &= ~me;
	for (int i = 0; i < MAX_THREADS / 64; i++) {
		others |= line->holders[i];
		line->holders[i] = writes ? 0 : line->holders[i];
	}
	*word |= me;
	if (!others || (had_it && !writes))
		return;
	if (!line->carries_jobs) {
		uint64_t arrival = MAX(line->busy_until, now) + PACE_LINE_TRANSFER;

		pace_charge(arrival - now);
		line->busy_until = writes ? arrival : line->busy_until;
	}
	if (!flood.is_counting)
		return;
	if (line->carries_jobs) {
		flood.payload_writes += writes;
	} else if (writes) {
		flood.shared_writes++;
		site_at(site)->shared_writes++;
	} else {
		flood.read_misses++;
	}
}

void observe_plain(const void *address, bool writes, const void *site)
{
	touch(line_at(address), writes, site);
}

void observe_atomic(const void *address, unsigned access, uint64_t value)
{
	struct line *line = line_at(address);

	line->carries_jobs |= is_submitter && (access & ACCESS_WRITES) && value == (uintptr_t)job;
	touch(line, access & (ACCESS_WRITES | ACCESS_CLAIMS), self->site);
	if ((access & ACCESS_READS) && (access & (ACCESS_WRITES | ACCESS_CLAIMS)))
		pace_charge(PACE_UPDATE);
}

void observe_reset(void)
{
}

void observe_spawn(const struct sim_thread *child)
{
	(void)child;
}

void observe_fence(unsigned access)
{
	(void)access;
	pace_charge(PACE_UPDATE);
}

void observe_sync(const void *object, unsigned access)
{
	(void)object, (void)access;
}

static void submit_for_ever(void *unused)
{
	(void)unused;
	is_submitter = true;
	for (;;)
		sim_check(quay_submit_wait(flood.pool, job, NULL, QUAY_FOREVER) == 0, "a job was refused");
}

static int by_falling_count(const void *a, const void *b)
{
	uint64_t first = ((const struct site *)a)->shared_writes,
	         second = ((const struct site *)b)->shared_writes;

	return (first < second) - (first > second);
}

static double per_job(uint64_t count)
{
	return (double)count / (double)flood.jobs_run;
}

static void report(uint64_t time)
{
	printf("%d submitters and %d CPUs, at %.0f million simulated jobs a second. For each job:\n",
	       flood.submitters, flood.cpus, 1e3 / per_job(time));
	printf("%.4f writes to the jobs' own lines\n%.4f reads of other lines that another core has\n",
	       per_job(flood.payload_writes), per_job(flood.read_misses));
	printf("%.4f writes to such lines, against a limit of %.2f\n", per_job(flood.shared_writes),
	       MOST_SHARED_WRITES);
	qsort(sites, MAX_SITES, sizeof(*sites), by_falling_count);
	for (const struct site *site = sites; per_job(site->shared_writes) >= WORTH_LISTING; site++)
		printf("  %.4f @%#zx\n", per_job(site->shared_writes), site_offset(site->address));
}

/* It ends the process, as the backlog would take longer to drain than the count did. */
static void run_flood(void)
{
	struct quay_config config;

	quay_config_init(&config);
	config.min_threads = flood.cpus;
	config.max_threads = flood.cpus + 8;
	sim_set_cpus(flood.cpus);
	sim_check(quay_pool_create(&config, &flood.pool) == 0, "the pool was not created");
	for (int i = 0; i < flood.submitters; i++)
		sim_spawn(submit_for_ever, NULL);
	sim_sleep(WARM_UP_TIME);

	uint64_t start = now;
	flood.is_counting = true;
	sim_sleep(COUNT_TIME);
	report(now - start);
	exit(per_job(flood.shared_writes) > MOST_SHARED_WRITES);
}

static bool read_count(const char *text, int *count)
{
	char *end;

	*count = (int)strtol(text, &end, 10);
	return !*end && *count >= 1 && *count <= 64;
}

int main(int argc, char **argv)
{
	if (argc == 3 && read_count(argv[1], &flood.submitters) && read_count(argv[2], &flood.cpus))
		sim_run(&(struct sim_options){ .max_steps = UINT64_MAX,
		                               .even_pace = true,
		                               .keeps_statics = true },
		        run_flood);
	fputs("Usage: sharing SUBMITTERS CPUS, each from 1 to 64\n", stderr);
	return 2;
}
