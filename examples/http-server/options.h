/* The command line. */
#pragma once

#include <stdbool.h>

#define MAX_SELECTORS 256

struct options {
	char address[64];
	int port;
	int selectors, max_threads, max_queued, max_connections;
	int idle_timeout_ms, drain_timeout_ms;
};

/* Exits with a message if the command line is wrong, or asks for help. */
struct options options_parse(int argc, char **argv);

/* Reads a whole number, with any space around it. False unless it is within the limits. */
bool parse_number(const char *text, int lowest, int highest, int *number);
