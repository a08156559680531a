/* The text that describes a pool to people. */
#include <string.h>

#include "support.h"

SUITE(dump);

static struct gate gate;
static char text[16384];

static int dump(struct quay_pool *pool)
{
	int length = quay_pool_dump(pool, text, sizeof(text));

	assert_eq(length, strlen(text));
	return length;
}

static void assert_shows(const char *words)
{
	cr_assert(strcasestr(text, words), "no '%s' in:\n%s", words, text);
}

static void assert_line_shows(const char *subject, const char *words)
{
	const char *line = strstr(text, subject), *found = line ? strstr(line, words) : NULL;

	cr_assert(found && found < strchrnul(line, '\n'), "no '%s' after '%s' in:\n%s", words, subject, text);
}

static int count_lines(void)
{
	int lines = 0;

	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	return lines;
}

static struct quay_pool *named(const char *name, const char *owner)
{
	struct quay_config config = sized(2, 17);
	struct quay_lease *lease;

	config.name = name;

	struct quay_pool *pool = create(config);

	hold(pool, &gate, 2);
	assert_ok(quay_lease_acquire(pool, owner, 1, PATIENCE, &lease));
	return pool;
}

Test(dump, shows_the_state_gauges_leases_and_threads)
{
	static const char *const gauges[] = {
		"idle", "reserved", "leased", "utilized", "queued", "completed"
	};
	char owner[] = "acceptor";
	struct quay_pool *pool = named("crane", owner);

	owner[0] = 'X';
	dump(pool);
	assert_shows("started");
	assert_shows("2 <= 3 <= 17");
	for (size_t i = 0; i < COUNT_OF(gauges); i++)
		assert_shows(gauges[i]);
	assert_shows("acceptor");
	assert_line_shows("crane-0", "running");
	assert_line_shows("crane-1", "gate_wait");
	assert_line_shows("crane-2", "leased");
	gate_open(&gate);
	assert_ok(call_stop(pool));
	dump(pool);
	assert_shows("stopped");
	cr_assert(!strstr(text, "crane-0"));
	destroy(pool);
}

static void job_without_a_symbol(void *arg)
{
	gate_wait(arg);
}

Test(dump, gives_the_address_of_a_job_without_a_symbol)
{
	struct quay_pool *pool = create(sized(1, 1));

	assert_ok(quay_submit(pool, job_without_a_symbol, &gate));
	await_eq(gate_arrived(&gate), 1);
	dump(pool);
	assert_line_shows("quay1-0", "0x");
	gate_open(&gate);
	destroy(pool);
}

Test(dump, keeps_names_as_text)
{
	struct quay_pool *plain = named("crane", "acceptor");
	struct quay_pool *odd = named("a\n\033[2J%s%n\r\177", "b\n\033[31m%n%s\a");

	dump(plain);

	int lines = count_lines();

	dump(odd);
	assert_eq(count_lines(), lines);
	assert_shows("%s%n");
	assert_shows("%n%s");
	cr_assert(!strpbrk(text, "\033\r\a\177"));
	gate_open(&gate);
	destroy(plain);
	destroy(odd);
}

Test(dump, keeps_utf8_and_escapes_what_is_not)
{
	struct quay_pool *pool = named("kräne-€-🚢", "\xff\xc2\x9b\xed\xa0\x80\"");

	dump(pool);
	assert_shows("kräne-€-🚢");
	assert_shows("\\xff\\xc2\\x9b\\xed\\xa0\\x80\\\"");
	/* A thread's name is cut between two characters. */
	assert_shows("\"kräne-€--0\"");
	gate_open(&gate);
	destroy(pool);
}

Test(dump, truncates_as_snprintf_does)
{
	static char part[sizeof(text)];
	struct quay_pool *pool = named("line\nbreak", "acceptor");
	size_t length = (size_t)dump(pool);

	assert_eq(quay_pool_dump(pool, NULL, 0), length);
	for (size_t size = 1; size <= length + 1; size++) {
		memset(part, '#', length + 2);
		assert_eq(quay_pool_dump(pool, part, size), length);
		assert_eq(strlen(part), size - 1);
		assert_ok(memcmp(part, text, size - 1));
		assert_eq(part[size], '#');
	}
	gate_open(&gate);
	destroy(pool);
}
