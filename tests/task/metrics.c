/* Prometheus text, which Prometheus's own promtool judges. */
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spy.h"

SUITE(metrics);

static struct gate gate;
static char text[1 << 17];

static struct quay_pool *named(const char *name, bool record_latency)
{
	struct quay_config config = sized(1, 4);

	config.name = name;
	config.record_latency = record_latency;
	return create(config);
}

static void format(struct quay_pool *const *pools, size_t count)
{
	int length = quay_metrics_format(pools, count, text, sizeof(text));

	assert_eq(length, strlen(text));
}

static void assert_has(const char *line)
{
	cr_assert(strstr(text, line), "no %s in\n%s", line, text);
}

static int promtool_status(const char *input)
{
	char *argv[] = { PROMTOOL, "check", "metrics", NULL };
	int fd = memfd_create("metrics", MFD_CLOEXEC), pid;
	posix_spawn_file_actions_t actions;

	assert_eq(pwrite(fd, input, strlen(input), 0), strlen(input));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDIN_FILENO);
	assert_ok(posix_spawn(&pid, *argv, &actions, NULL, argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(fd);
	return child_join(pid);
}

Test(metrics, promtool_accepts_them_whatever_the_pools_are_called)
{
	struct quay_pool *pools[] = { named("io", true), named("a\"} 1\n#\\", true),
		                      named("\xff\xc3\xa9\t", false) };

	submit_many(pools[0], 100, do_nothing, NULL);
	drain(pools[0]);
	format(pools, COUNT_OF(pools));
	assert_has("quay_threads{pool=\"a\\\"} 1\\n#\\\\\"} 1\n");
	assert_has("quay_threads{pool=\"\\\\xff\xc3\xa9\\\\x09\"} 1\n");
	assert_ok(promtool_status(text));
	for (size_t i = 0; i < COUNT_OF(pools); i++)
		destroy(pools[i]);
}

Test(metrics, they_carry_the_pools_figures)
{
	struct quay_pool *pool = named("io", true);

	submit_many(pool, 100, do_nothing, NULL);
	drain(pool);
	hold(pool, &gate, 1);
	await_eq(stats(pool).utilized_threads, 1);
	await_eq(threads_in_state(pool, "searching"), 0);
	format(&pool, 1);
	assert_has("# TYPE quay_jobs_completed_total counter\nquay_jobs_completed_total{pool=\"io\"} 100\n");
	assert_has("quay_jobs_submitted_total{pool=\"io\"} 101\n");
	assert_has("quay_threads_max{pool=\"io\"} 4\n");
	assert_has("quay_utilization_ratio{pool=\"io\"} 0.25\n");
	assert_has("quay_queue_wait_seconds_bucket{pool=\"io\",le=\"0.0000025\"} ");
	assert_has("quay_queue_wait_seconds_bucket{pool=\"io\",le=\"+Inf\"} 101\n");
	assert_has("quay_run_time_seconds_bucket{pool=\"io\",le=\"50\"} 100\n");
	assert_has("quay_run_time_seconds_count{pool=\"io\"} 100\n");
	gate_open(&gate);
	destroy(pool);
}

Test(metrics, they_truncate_as_snprintf_does_for_any_number_of_pools)
{
	struct quay_config config = sized(0, 1);
	struct quay_pool *pools[20];
	char little[8];

	config.manual_start = true;
	for (size_t i = 0; i < COUNT_OF(pools); i++)
		pools[i] = create(config);
	format(pools, COUNT_OF(pools));
	assert_eq(quay_metrics_format(pools, COUNT_OF(pools), NULL, 0), strlen(text));
	assert_eq(quay_metrics_format(pools, COUNT_OF(pools), little, sizeof(little)), strlen(text));
	cr_assert_str_eq(little, "# HELP ");
	for (size_t i = 0; i < COUNT_OF(pools); i++)
		destroy(pools[i]);
}

Test(metrics, bad_input_is_refused)
{
	struct quay_pool *pools[] = { named("twin", false), named("twin", false), NULL };

	assert_eq(quay_metrics_format(NULL, 0, text, sizeof(text)), 0);
	assert_eq(quay_metrics_format(NULL, 1, text, sizeof(text)), -EINVAL);
	assert_eq(quay_metrics_format(pools, 1, NULL, 1), -EINVAL);
	assert_eq(quay_metrics_format(pools + 1, 2, text, sizeof(text)), -EINVAL);
	assert_eq(quay_metrics_format(pools, 2, text, sizeof(text)), -EEXIST);
	destroy(pools[0]);
	destroy(pools[1]);
}
