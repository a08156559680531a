/*
 * Counts the writes to shared cache lines for each job of a flood, and fails above the target.
 *
 * Every thread has a core of its own, and all take one step each nanosecond. A write counts if another core
 * has read or written the line since the writer last did, so that the line has to be taken from it. A failed
 * CAS counts as a write. The lines that carry the jobs themselves are counted apart.
 */
#include "machine/machine.h"

#include <quay/quay.h>
#include <stdio.h>
#include <stdlib.h>

#define TARGET 0.05
#define JOBS (1 << 20)

#define LINE_SIZE 64
#define MAX_LINES (1 << 20)
#define MAX_SITES (1 << 12)

/* Sites with fewer shared writes for each job are left out of the report. */
#define WORTH_LISTING 0.0005

static struct line {
	uintptr_t number;
	uint64_t holders[MAX_THREADS / 64];
	bool carries_jobs;
} lines[MAX_LINES];

static struct site {
	const void *address;
	uint64_t shared_writes;
} sites[MAX_SITES];

static struct {
	int submitters, seats;
	struct quay_pool *pool;
	struct sim_count go, done;
	bool is_counting;
	uint64_t jobs_run, shared_writes, payload_writes, read_misses;
} flood;

static _Thread_local bool is_submitter;

static void job(void *unused)
{
	(void)unused;
	if (++flood.jobs_run == JOBS) {
		flood.is_counting = false;
		sim_count_add(&flood.done, 1);
	}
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
	if (!others || !flood.is_counting)
		return;
	if (line->carries_jobs) {
		flood.payload_writes += writes;
	} else if (writes) {
		flood.shared_writes++;
		site_at(site)->shared_writes++;
	} else {
		flood.read_misses += !had_it;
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
}

void observe_sync(const void *object, unsigned access)
{
	(void)object, (void)access;
}

static void submit_share(void *unused)
{
	(void)unused;
	is_submitter = true;
	sim_check(quay_pool_attach(flood.pool) == 0, "a submitter was not attached");
	sim_count_reaches(&flood.go, 1, SIM_FOREVER);
	for (int i = 0; i < JOBS / flood.submitters; i++)
		sim_check(quay_submit(flood.pool, job, NULL) == 0, "a job was refused");
}

static void run_flood(void)
{
	struct sim_thread *submitters[MAX_THREADS] = { 0 };
	struct quay_config config;

	quay_config_init(&config);
	config.min_threads = flood.seats;
	config.max_threads = flood.seats + 8;
	sim_set_cpus(flood.seats);
	sim_check(quay_pool_create(&config, &flood.pool) == 0, "the pool was not created");
	for (int i = 0; i < flood.submitters; i++)
		submitters[i] = sim_spawn(submit_share, NULL);
	sim_settle(0);

	flood.is_counting = true;
	sim_count_add(&flood.go, 1);
	sim_count_reaches(&flood.done, 1, SIM_FOREVER);
	for (int i = 0; i < flood.submitters; i++)
		sim_join(submitters[i]);
	quay_pool_destroy(flood.pool);
}

static int by_falling_count(const void *a, const void *b)
{
	uint64_t first = ((const struct site *)a)->shared_writes,
	         second = ((const struct site *)b)->shared_writes;

	return (first < second) - (first > second);
}

static double per_job(uint64_t count)
{
	return (double)count / JOBS;
}

static bool is_power_of_two_to_64(const char *text, int *number)
{
	char *end;

	*number = (int)strtol(text, &end, 10);
	return !*end && *number >= 1 && *number <= 64 && 64 % *number == 0;
}

int main(int argc, char **argv)
{
	if (argc != 3 || !is_power_of_two_to_64(argv[1], &flood.submitters) ||
	    !is_power_of_two_to_64(argv[2], &flood.seats)) {
		fputs("Usage: sharing SUBMITTERS SEATS, each a power of two up to 64\n", stderr);
		return 2;
	}
	sim_run(&(struct sim_options){ .max_steps = UINT64_C(2000) * JOBS, .even_pace = true }, run_flood);

	printf("%d submitters, %d seats, for each job: %.4f shared writes and %.4f read misses, beside %.4f "
	       "writes "
	       "to the jobs' own lines\n",
	       flood.submitters, flood.seats, per_job(flood.shared_writes), per_job(flood.read_misses),
	       per_job(flood.payload_writes));
	qsort(sites, MAX_SITES, sizeof(*sites), by_falling_count);
	for (const struct site *site = sites; per_job(site->shared_writes) >= WORTH_LISTING; site++)
		printf("  %.4f @%#zx\n", per_job(site->shared_writes), site_offset(site->address));
	return per_job(flood.shared_writes) > TARGET;
}
