/* Whatever a pool and a lease are called, the text about them keeps its shape, and truncates as snprintf()
 * does. */
#include <locale.h>
#include <quay/quay.h>
#include <wchar.h>

#include "fuzz.h"

#define LONGEST_NAME 255

static char text[65536];

static int write_dump(struct quay_pool *pool, char *buffer, size_t size)
{
	return quay_pool_dump(pool, buffer, size);
}

static int write_metrics(struct quay_pool *pool, char *buffer, size_t size)
{
	return quay_metrics_format(&pool, 1, buffer, size);
}

static const struct writer {
	int (*write)(struct quay_pool *pool, char *buffer, size_t size);
} writers[] = { { write_dump }, { write_metrics } };
#define WRITERS (sizeof(writers) / sizeof(*writers))

static struct quay_pool *pool_named(const char *name, const char *owner)
{
	struct quay_config config;
	struct quay_pool *pool;
	struct quay_lease *lease;

	quay_config_init(&config);
	config.name = name;
	config.min_threads = config.reserved_threads = 0;
	config.max_threads = 2;
	config.queue_capacity = 0;
	config.record_latency = true;
	config.stack_size = 256 * 1024;
	require(quay_pool_create(&config, &pool) == 0);
	require(quay_lease_acquire(pool, owner, 1, QUAY_FOREVER, &lease) == 0);
	return pool;
}

/* Requires UTF-8 with no stray control character, and no line that ends inside quotes. */
static size_t count_clean_lines(void)
{
	static wchar_t wide[sizeof(text)];
	size_t lines = 0;
	bool quoted = false, escaped = false;

	require(mbstowcs(wide, text, sizeof(text)) < sizeof(text));
	for (const wchar_t *at = wide; *at; at++) {
		bool is_control = *at < ' ' || (*at >= 0x7f && *at < 0xa0);

		require(*at == '\n' ? !quoted : !is_control);
		lines += *at == '\n';
		quoted ^= *at == '"' && !escaped;
		escaped = *at == '\\' && !escaped;
	}
	return lines;
}

static size_t check_writer(const struct writer *writer, struct quay_pool *pool, size_t cut)
{
	int length = writer->write(pool, text, sizeof(text));

	require(length > 0 && (size_t)length == strlen(text));

	size_t size = 1 + cut % (size_t)length;
	char *part = malloc(size);

	require(writer->write(pool, part, size) == length);
	require(strlen(part) == size - 1 && memcmp(part, text, size - 1) == 0);
	free(part);
	return count_clean_lines();
}

static void check_names(const char *name, const char *owner, size_t cut, size_t lines[WRITERS])
{
	struct quay_pool *pool = pool_named(name, owner);

	/* Only a running pool shows its threads' names, and only a stopped one holds still. */
	require(quay_pool_dump(pool, text, sizeof(text)) > 0 && count_clean_lines());
	require(quay_pool_stop(pool, QUAY_FOREVER) == 0);
	for (size_t writer = 0; writer < WRITERS; writer++)
		lines[writer] = check_writer(&writers[writer], pool, cut);
	require(quay_pool_destroy(pool) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static size_t plain_lines[WRITERS];
	char *name = take_string(&data, &size), *owner = take_string(&data, &size);
	size_t lines[WRITERS], cut = 0;

	if (!plain_lines[0]) {
		require(setlocale(LC_CTYPE, "C.UTF-8"));
		check_names("plain", "plain", 0, plain_lines);
	}
	while (size--)
		cut = cut << 8 | *data++;
	if (*name && strlen(name) <= LONGEST_NAME && strlen(owner) <= LONGEST_NAME) {
		check_names(name, owner, cut, lines);
		require(memcmp(lines, plain_lines, sizeof(lines)) == 0);
	}
	free(name);
	free(owner);
	return 0;
}
