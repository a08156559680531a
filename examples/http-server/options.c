#include "options.h"

#include <argp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#define SPACE " \t\r\n"
#define DAY_MS 86400000
#define CPUS_PER_SELECTOR 2
#define MOST_DEFAULT_SELECTORS 16

#define FIELD(name) offsetof(struct options, name)

static const struct number_option {
	const char *name, *unit;
	size_t field;
	int lowest, highest;
	const char *help;
} numbers[] = {
	{ "port", "N", FIELD(port), 0, 65535, "0 takes any free port (8080)" },
	{ "selectors", "N", FIELD(selectors), 1, MAX_SELECTORS, "epoll loops (one for two CPUs, up to 16)" },
	{ "max-threads", "N", FIELD(max_threads), 3, 32768, "acceptor and selectors included (200)" },
	{ "max-queued", "N", FIELD(max_queued), 0, 1 << 20, "requests that may wait for a thread (200)" },
	{ "max-connections", "N", FIELD(max_connections), 1, 1 << 20, "any more get 503 (10000)" },
	{ "idle-timeout", "MS", FIELD(idle_timeout_ms), 1, DAY_MS,
	  "to send a request or take a reply (30000)" },
	{ "drain-timeout", "MS", FIELD(drain_timeout_ms), 0, DAY_MS, "to finish after SIGTERM (10000)" },
};

enum {
	NUMBER_COUNT = sizeof(numbers) / sizeof(numbers[0]),
	KEY_ADDRESS = 256, /* beyond every short option */
	KEY_FIRST_NUMBER,
};

bool parse_number(const char *text, int lowest, int highest, int *number)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || end[strspn(end, SPACE)] || value < lowest || value > highest)
		return false;
	*number = (int)value;
	return true;
}

static bool parse_word(const char *text, char *word, size_t size)
{
	text += strspn(text, SPACE);

	size_t length = strcspn(text, SPACE);
	if (length >= size || text[length + strspn(text + length, SPACE)])
		return false;
	*(char *)mempcpy(word, text, length) = '\0';
	return true;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct options *options = state->input;

	if (key == KEY_ADDRESS) {
		if (!parse_word(text, options->address, sizeof(options->address)))
			argp_error(state, "--address must be an IP address, not '%s'", text);
	} else if (key >= KEY_FIRST_NUMBER && key < KEY_FIRST_NUMBER + NUMBER_COUNT) {
		const struct number_option *option = &numbers[key - KEY_FIRST_NUMBER];
		void *field = (char *)options + option->field;

		if (!parse_number(text, option->lowest, option->highest, field))
			argp_error(state, "--%s must be from %d to %d, not '%s'", option->name,
			           option->lowest, option->highest, text);
	} else if (key == ARGP_KEY_END) {
		if (options->max_threads < options->selectors + 2)
			argp_error(
			        state,
			        "--max-threads must be at least %d: the selectors, the acceptor and a worker",
			        options->selectors + 2);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

struct options options_parse(int argc, char **argv)
{
	struct options options = {
		.address = "127.0.0.1",
		.port = 8080,
		.selectors = MAX(1, MIN(get_nprocs() / CPUS_PER_SELECTOR, MOST_DEFAULT_SELECTORS)),
		.max_threads = 200,
		.max_queued = 200,
		.max_connections = 10000,
		.idle_timeout_ms = 30000,
		.drain_timeout_ms = 10000,
	};
	struct argp_option list[NUMBER_COUNT + 2] = {
		{ "address", KEY_ADDRESS, "IP", 0, "to listen on (127.0.0.1)", 0 },
	};

	for (int i = 0; i < NUMBER_COUNT; i++)
		list[i + 1] = (struct argp_option){ numbers[i].name, KEY_FIRST_NUMBER + i,
			                            numbers[i].unit, 0,
			                            numbers[i].help, 0 };

	struct argp parser = {
		.options = list,
		.parser = parse_option,
		.doc = "An HTTP/1.1 server on Quay. It serves /, /sleep?ms=N, /compute?us=N, /echo, /metrics "
		       "and /dump.",
	};
	argp_err_exit_status = 2;
	argp_parse(&parser, argc, argv, 0, NULL, &options);
	return options;
}
