/* Runs one schedule for each seed of a range, and stops at the first that breaks a promise. */
#include "scenarios/scenarios.h"

#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STEPS 3000000

static const char usage[] = "Usage: sim [--first SEED] [--count N] [--scenario NAME] [--trace]\n";

#define LIST_SCENARIO(name, weight) { #name, scenario_##name, weight, 0, 0 },
static struct scenario {
	const char *name;
	void (*run)(void);
	uint64_t weight, schedules, steps;
} scenarios[] = { SCENARIOS(LIST_SCENARIO) };

#define for_each_scenario(scenario)                 \
	for (struct scenario *scenario = scenarios; \
	     (scenario) < scenarios + sizeof(scenarios) / sizeof(*scenarios); (scenario)++)

static struct scenario *current;
static struct sim_options options = { .max_steps = MAX_STEPS };

static struct scenario *scenario_for(uint64_t seed)
{
	uint64_t total = 0;

	for_each_scenario (scenario)
		total += scenario->weight;
	seed %= total;

	struct scenario *scenario = scenarios;
	for (; seed >= scenario->weight; scenario++)
		seed -= scenario->weight;
	return scenario;
}

static struct scenario *scenario_named(const char *name)
{
	for_each_scenario (scenario)
		if (strcasecmp(scenario->name, name) == 0)
			return scenario;
	fprintf(stderr, "Unknown scenario '%s'. There are:", name);
	for_each_scenario (scenario)
		fprintf(stderr, " %s", scenario->name);
	fprintf(stderr, "\n");
	exit(2);
}

static uint64_t number(const char *text)
{
	char *end;
	uint64_t value = strtoull(text, &end, 10);

	if (end == text || *end || strchr(text, '-')) {
		fprintf(stderr, "'%s' is not a whole number.\n", text);
		exit(2);
	}
	return value;
}

static void say_how_to_replay(void)
{
	printf("Replay: scripts/explore --scenario %s --first %lu --count 1 --trace\n", current->name,
	       options.seed);
}

static void report_crash(int signal)
{
	sim_fail("%s", strsignal(signal)); /* NOLINT(bugprone-signal-handler): it ends the process */
}

/* The library sets some things up once in a process. With that done, a seed's schedule is the same anywhere.
 */
static void warm_up(void)
{
	struct rig *rig = rig_draw(1, 1);

	rig->config.min_threads = 1;
	rig_start(rig);
	rig_stats(rig);
	rig_destroy(rig);
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "first", required_argument, NULL, 'f' },
		{ "count", required_argument, NULL, 'n' },
		{ "scenario", required_argument, NULL, 's' },
		{ "trace", no_argument, NULL, 't' },
		{ 0 },
	};
	struct scenario *only = NULL;
	uint64_t first = 0, count = 10000;
	bool trace = false;

	for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1 || optind < argc;) {
		if (option == 'f')
			first = number(optarg);
		else if (option == 'n')
			count = number(optarg);
		else if (option == 's')
			only = scenario_named(optarg);
		else if (option == 't')
			trace = true;
		else
			return fputs(usage, stderr), 2;
	}

	signal(SIGSEGV, report_crash);
	signal(SIGFPE, report_crash);
	sim_run(&(struct sim_options){ .max_steps = MAX_STEPS, .keeps_statics = true }, warm_up);
	options.trace = trace;
	options.on_failure = say_how_to_replay;
	for (options.seed = first; options.seed - first < count; options.seed++) {
		current = only ? only : scenario_for(options.seed);
		sim_run(&options, current->run);
		current->schedules++;
		current->steps += sim_steps();
	}
	for_each_scenario (scenario)
		if (scenario->schedules)
			printf("%-14s %8lu schedules, of %6lu steps on average\n", scenario->name,
			       scenario->schedules, scenario->steps / scenario->schedules);
	printf("All %lu schedules from seed %lu passed.\n", count, first);
	return 0;
}
