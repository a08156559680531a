/* The driver's command line and output. */
#include "driver.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	MAX_WORKLOADS = 64
};

static struct {
	const char *name;
	void (*run)(void);
} workloads[MAX_WORKLOADS];
static size_t workload_count;
static char **options;

void workload_register(const char *name, void (*run)(void))
{
	if (workload_count == MAX_WORKLOADS)
		fail("more than %d workloads", MAX_WORKLOADS);
	workloads[workload_count].name = name;
	workloads[workload_count++].run = run;
}

const char *text_option(const char *name, const char *fallback)
{
	size_t length = strlen(name);

	for (char **word = options; *word; word++) {
		if (strncmp(*word, name, length) == 0 && (*word)[length] == '=')
			return *word + length + 1;
	}
	return fallback;
}

uint64_t option(const char *name, uint64_t fallback)
{
	const char *digits = text_option(name, NULL);

	if (!digits)
		return fallback;
	if (!*digits || digits[strspn(digits, "0123456789")])
		fail("%s=%s is not a whole number", name, digits);
	return strtoull(digits, NULL, 10);
}

uint64_t positive_option(const char *name, uint64_t fallback)
{
	uint64_t value = option(name, fallback);

	if (value == 0)
		fail("%s must be 1 or more", name);
	return value;
}

uint64_t measured_time(void)
{
	return option("time", 100 * MILLISECOND);
}

uint64_t warm_up_time(void)
{
	return measured_time() / 3;
}

void report(const char *metric, double value)
{
	static bool begun;

	printf("%s\"%s\": %.6g", begun ? ", " : "{", metric, value);
	begun = true;
}

void fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vdprintf(STDERR_FILENO, format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "\n");
	_exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		fail("usage: %s WORKLOAD [OPTION=VALUE]...", argv[0]);
	options = argv + 2;
	for (size_t i = 0; i < workload_count; i++) {
		if (strcmp(workloads[i].name, argv[1]) != 0)
			continue;
		workloads[i].run();
		puts("}");
		/* Adapters have no stop, so no destructor may run under their threads. */
		_exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	fail("%s has no workload %s", argv[0], argv[1]);
}
