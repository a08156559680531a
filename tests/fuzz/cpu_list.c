/* The CPU list parser agrees with a regular expression and strtoul(). */
#include <regex.h>

#include "fuzz.h"
#include "os/cpus.h"

#define NUMBER "[[:space:]]*[0-9]+[[:space:]]*"
#define RANGE NUMBER "(-" NUMBER "(:" NUMBER ")?)?"

static bool is_well_formed(const char *list)
{
	static regex_t grammar;

	if (!grammar.re_nsub)
		require(regcomp(&grammar, "^" RANGE "(," RANGE ")*$", REG_EXTENDED | REG_NOSUB) == 0);
	return regexec(&grammar, list, 0, NULL, 0) == 0;
}

static unsigned long number_after(const char *range, char separator, unsigned long fallback)
{
	const char *found = strchr(range, separator);

	return found ? strtoul(found + 1, NULL, 10) : fallback;
}

static bool parse_plainly(struct cpus *cpus, char *list)
{
	if (!is_well_formed(list))
		return false;
	for (char *range; (range = strsep(&list, ","));) {
		unsigned long first = strtoul(range, NULL, 10);
		unsigned long last = number_after(range, '-', first), stride = number_after(range, ':', 1);

		if (first > last || last >= CPUS_MAX || stride == 0 || stride >= CPUS_MAX)
			return false;
		for (; first <= last; first += stride)
			CPU_SET_S(first, sizeof(*cpus), cpus->sets);
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *list = take_string(&data, &size);
	struct cpus parsed, expected = { 0 };
	bool valid = cpus_parse(&parsed, list);

	require(valid == parse_plainly(&expected, list));
	require(!valid || CPU_EQUAL_S(sizeof(parsed), parsed.sets, expected.sets));
	free(list);
	return 0;
}
