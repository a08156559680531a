#include "os/cpus.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define SET_SIZE sizeof(struct cpus)
#define WHITE_SPACE " \t\r\n\v\f"

static bool skip(const char **text, char separator)
{
	if (**text != separator)
		return false;
	++*text;
	return true;
}

static bool read_number(const char **text, size_t *number)
{
	const char *digits = *text + strspn(*text, WHITE_SPACE);
	const char *end = digits;

	for (*number = 0; *end >= '0' && *end <= '9' && *number < CPUS_MAX; end++)
		*number = *number * 10 + (size_t)(*end - '0');
	*text = end + strspn(end, WHITE_SPACE);
	return end != digits && *number < CPUS_MAX;
}

static bool read_range(const char **text, struct cpus *cpus)
{
	size_t first, last, stride = 1;

	if (!read_number(text, &first))
		return false;
	last = first;
	if (skip(text, '-')) {
		if (!read_number(text, &last) || last < first)
			return false;
		if (skip(text, ':') && (!read_number(text, &stride) || stride == 0))
			return false;
	}
	for (size_t cpu = first; cpu <= last; cpu += stride)
		CPU_SET_S(cpu, SET_SIZE, cpus->sets);
	return true;
}

bool cpus_parse(struct cpus *cpus, const char *list)
{
	CPU_ZERO_S(SET_SIZE, cpus->sets);
	do {
		if (!read_range(&list, cpus))
			return false;
	} while (skip(&list, ','));
	return *list == '\0';
}

void cpus_keep_present(struct cpus *cpus)
{
	for (size_t cpu = (size_t)sysconf(_SC_NPROCESSORS_CONF); cpu < CPUS_MAX; cpu++)
		CPU_CLR_S(cpu, SET_SIZE, cpus->sets);
}

struct cpus cpus_all(void)
{
	struct cpus all;

	memset(&all, 0xff, sizeof(all));
	cpus_keep_present(&all);
	return all;
}

int cpus_of_this_thread(struct cpus *cpus)
{
	return sched_getaffinity(0, SET_SIZE, cpus->sets) == 0 ? 0 : -errno;
}

int cpus_count(const struct cpus *cpus)
{
	return CPU_COUNT_S(SET_SIZE, cpus->sets);
}

bool cpus_are_equal(const struct cpus *a, const struct cpus *b)
{
	return CPU_EQUAL_S(SET_SIZE, a->sets, b->sets);
}

int cpus_count_union(const struct cpus *a, const struct cpus *b)
{
	struct cpus both;

	CPU_OR_S(SET_SIZE, both.sets, a->sets, b->sets);
	return cpus_count(&both);
}

struct cpus cpus_nth(const struct cpus *cpus, int n)
{
	struct cpus one = { 0 };
	size_t cpu = 0;

	for (n %= cpus_count(cpus); !CPU_ISSET_S(cpu, SET_SIZE, cpus->sets) || n-- > 0;)
		cpu++;
	CPU_SET_S(cpu, SET_SIZE, one.sets);
	return one;
}
