#include "check.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>

#define LONGEST_PAUSE QUAY_MS(1)

static void fail(long long a, long long b, const char *what, const char *file, int line)
{
	cr_assert_fail("%s:%d: %s failed with %lld and %lld", file, line, what, a, b);
}

void check_equal(long long a, long long b, const char *what, const char *file, int line)
{
	if (a != b)
		fail(a, b, what, file, line);
}

void check_at_most(long long a, long long b, const char *what, const char *file, int line)
{
	if (a > b)
		fail(a, b, what, file, line);
}

static bool pause_and_go_on(struct poller *poller)
{
	if (poller->pause < LONGEST_PAUSE)
		poller->pause += poller->pause / 4 + QUAY_US(5);
	nap(poller->pause);
	return true;
}

bool poll_until(struct poller *poller, long long actual, long long expected)
{
	if (actual == expected)
		return false;
	if (quay_now() - poller->start > PATIENCE)
		fail(actual, expected, poller->what, poller->file, poller->line);
	return pause_and_go_on(poller);
}

bool poll_while(struct poller *poller, long long actual, long long expected)
{
	check_equal(actual, expected, poller->what, poller->file, poller->line);
	return quay_now() - poller->start < GLANCE && pause_and_go_on(poller);
}

void nap(uint64_t time)
{
	struct timespec span = { (time_t)(time / QUAY_SEC(1)), (long)(time % QUAY_SEC(1)) };

	nanosleep(&span, NULL);
}

/* Knuth's 64-bit linear congruential generator, whose high half is the random one. */
uint32_t random_below(uint64_t *seed, uint32_t limit)
{
	*seed = *seed * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)(*seed >> 32) % limit;
}

uint64_t setting(const char *variable, uint64_t fallback)
{
	const char *text = getenv(variable);
	char *end;

	if (!text)
		return fallback;
	errno = 0;
	long long value = strtoll(text, &end, 10);
	bool valid = end != text && errno == 0 && value >= 0;

	while (isspace((unsigned char)*end))
		end++;
	cr_assert(valid && !*end, "%s must be a whole number, not '%s'", variable, text);
	return (uint64_t)value;
}
