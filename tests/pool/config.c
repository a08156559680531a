/* The configuration's defaults and rules. */
#include <regex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "support.h"

SUITE(config);

/* Asserts that `config` is refused in words that name `field`, and creates nothing. Returns those words. */
static const char *assert_refused(struct quay_config config, const char *field)
{
	struct quay_pool *pool = NULL;
	const char *sentence = quay_config_check(&config);

	cr_assert(sentence, "a bad %s passed", field);
	cr_assert(strstr(sentence, field), "'%s' does not name %s", sentence, field);
	assert_eq(quay_pool_create(&config, &pool), -EINVAL);
	cr_assert(!pool);
	assert_eq(seam_calls(CALL_THREAD), 0);
	assert_eq(seam_mapped_bytes(), 0);
	return sentence;
}

#define REFUSED(field, value) (config = sized(2, 4), config.field = (value), assert_refused(config, #field))
#define ACCEPTED(field, value) \
	(config = sized(0, 4), config.field = (value), assert_eq(!!quay_config_check(&config), 0))

Test(config, has_the_documented_defaults)
{
	struct quay_config config;

	memset(&config, 0xff, sizeof(config));
	quay_config_init(&config);
	cr_assert(!quay_config_check(&config));
	assert_eq(config.size, sizeof(config));
	assert_eq(config.min_threads, QUAY_AUTO);
	assert_eq(config.max_threads, 200);
	assert_eq(config.reserved_threads, QUAY_AUTO);
	assert_eq(config.parallelism, QUAY_AUTO);
	assert_eq(config.low_threads_threshold, 1);
	assert_eq(config.spawn_threshold, 0);
	assert_eq(config.idle_timeout, QUAY_SEC(60));
	assert_eq(config.max_evict_count, 0);
	assert_eq(config.queue_capacity, 8192);
	assert_eq(config.max_queued, 1 << 20);
	assert_eq(config.idle, QUAY_IDLE_ADAPTIVE);
	assert_eq(config.spin_threads, 1);
	assert_eq(config.sched_policy, SCHED_OTHER);
	assert_eq(config.nice, QUAY_NICE_INHERIT);
	cr_assert(!config.manual_start && !config.pin_threads && !config.record_latency && !config.cpus);
	cr_assert(!config.stack_size && !config.sched_priority && !config.interrupt_signal &&
	          !config.stall_timeout);
	cr_assert(!config.user && !config.on_thread_start && !config.on_thread_exit);
	cr_assert(!config.on_cancel && !config.on_stall);
}

Test(config, null_means_the_defaults_and_pools_are_numbered)
{
	struct quay_pool *first, *second;

	assert_ok(quay_pool_create(NULL, &first));
	assert_ok(quay_pool_create(NULL, &second));
	assert_eq(stats(first).threads, 8);
	assert_eq(stats(first).max_threads, 200);
	cr_assert_str_eq(config_of(first).name, "quay1");
	cr_assert_str_eq(config_of(second).name, "quay2");
	destroy(first);
	destroy(second);
}

Test(config, auto_is_resolved)
{
	static const struct {
		int max_threads, min_threads;
	} cases[] = { { 1, 1 }, { 3, 3 }, { 200, 8 } };

	assert_ok(pin_to_cpu(allowed_cpu(0)));
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct quay_config config = sized(QUAY_AUTO, cases[i].max_threads);

		config.reserved_threads = QUAY_AUTO;

		struct quay_pool *pool = create(config);

		config = config_of(pool);
		assert_eq(config.min_threads, cases[i].min_threads);
		if (config.max_threads > 1)
			assert_eq(config.reserved_threads, 1);
		assert_ok(quay_pool_set_config(pool, &config));
		destroy(pool);
	}
}

Test(config, each_mistake_has_its_own_sentence)
{
	struct quay_config config;
	const char *sentences[5];

	sentences[0] = REFUSED(min_threads, 5);
	sentences[1] = REFUSED(cpus, "");
	sentences[2] = REFUSED(stack_size, 1024);
	sentences[3] = REFUSED(reserved_threads, 4);
	sentences[4] = REFUSED(parallelism, 0);
	for (size_t i = 0; i < COUNT_OF(sentences); i++)
		for (size_t j = 0; j < i; j++)
			cr_assert_str_neq(sentences[i], sentences[j]);
}

Test(config, limits_are_exact)
{
	struct quay_config config;
	char name[257] = "";

	memset(name, 'n', 256);
	REFUSED(name, name);
	ACCEPTED(name, name + 1);
	REFUSED(max_threads, 32769);
	ACCEPTED(max_threads, 32768);
	assert_refused(sized(0, 0), "max_threads");
	ACCEPTED(max_threads, 1);
	ACCEPTED(min_threads, 4);
	ACCEPTED(reserved_threads, 3);
	ACCEPTED(parallelism, 1);
	ACCEPTED(parallelism, INT32_MAX);
	REFUSED(idle_timeout, 0);
	ACCEPTED(idle_timeout, 1);
	ACCEPTED(idle_timeout, QUAY_FOREVER);
	REFUSED(queue_capacity, (1 << 28) + 1);
	ACCEPTED(queue_capacity, 1 << 28);
	REFUSED(max_queued, (1 << 28) + 1);
	ACCEPTED(max_queued, 1 << 28);
	ACCEPTED(max_queued, 0);
	REFUSED(stack_size, 64 * 1024 - 1);
	ACCEPTED(stack_size, 64 * 1024);
	REFUSED(nice, -21);
	ACCEPTED(nice, -20);
	REFUSED(nice, 20);
	ACCEPTED(nice, 19);
}

Test(config, nonsense_is_refused)
{
	struct quay_config config;

	REFUSED(size, 0);
	REFUSED(min_threads, -2);
	REFUSED(reserved_threads, -2);
	REFUSED(parallelism, -2);
	REFUSED(parallelism, INT32_MIN);
	REFUSED(name, "");
	REFUSED(low_threads_threshold, -1);
	REFUSED(spawn_threshold, -1);
	REFUSED(max_evict_count, -1);
	REFUSED(idle, (enum quay_idle)3);
	REFUSED(spin_threads, -1);
	REFUSED(sched_policy, 99);
	REFUSED(sched_priority, 1);
	REFUSED(interrupt_signal, -1);
	REFUSED(interrupt_signal, SIGKILL);
	REFUSED(interrupt_signal, SIGRTMAX + 1);
	cr_assert(quay_config_check(NULL));
}

Test(config, an_interrupt_signal_needs_a_handler)
{
	struct quay_config config;

	REFUSED(interrupt_signal, SIGUSR1);
	catch_signal(SIGUSR1);
	ACCEPTED(interrupt_signal, SIGUSR1);
}

Test(config, a_cpu_list_is_read_as_taskset_reads_it)
{
	static const char *const good[] = { "0", "2-5,0,8", "0-7:2", "0,0", " 0 - 3 , 5\n" };
	static const char *const bad[] = {
		" \n", ",", "0,,1", "-1", "1-", "3-1", "0 1", "zero", "0x1", "0-3:0", "0-99999999999999999999"
	};
	struct quay_config config;

	for (size_t i = 0; i < COUNT_OF(good); i++)
		ACCEPTED(cpus, good[i]);
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		REFUSED(cpus, bad[i]);
}

Test(config, strings_are_copied)
{
	char name[] = "orders", cpus[] = "0-1023";
	struct quay_config config = sized(0, 1);

	config.name = name;
	config.cpus = cpus;

	struct quay_pool *pool = create(config);

	name[0] = cpus[0] = 'X';
	cr_assert_str_eq(config_of(pool).name, "orders");
	cr_assert_str_eq(config_of(pool).cpus, "0-1023");
	assert_jobs_meet(pool, 1);
	destroy(pool);
}

Test(config, a_program_built_with_a_shorter_struct_works)
{
	size_t older = offsetof(struct quay_config, on_stall);
	struct quay_config config, untouched;

	memset(&untouched, 0xff, sizeof(untouched));
	config = untouched;
	quay_config_init_sized(&config, older);
	assert_eq(config.size, older);

	struct quay_pool *pool = create(config);

	cr_assert(!config_of(pool).on_stall);
	assert_ok(quay_pool_get_config_sized(pool, &config, older));
	cr_assert(config.on_stall == untouched.on_stall);
	assert_ok(quay_pool_set_config(pool, &config));
	destroy(pool);
}

Test(config, a_program_built_with_a_longer_struct_works_unless_it_sets_the_new_field)
{
	struct {
		struct quay_config config;
		uint64_t new_field;
	} newer = { .new_field = 1 };
	struct quay_pool *pool;

	quay_config_init_sized(&newer.config, sizeof(newer));
	assert_eq(newer.config.size, sizeof(newer));
	assert_eq(newer.new_field, 0);
	assert_ok(quay_pool_create(&newer.config, &pool));
	newer.new_field = 1;
	assert_eq(quay_pool_set_config(pool, &newer.config), -EINVAL);
	assert_ok(quay_pool_get_config_sized(pool, &newer.config, sizeof(newer)));
	assert_ok(quay_pool_set_config(pool, &newer.config));
	destroy(pool);
}

Test(config, the_version_has_three_numbers)
{
	regex_t pattern;

	assert_ok(regcomp(&pattern, "^[0-9]+\\.[0-9]+\\.[0-9]+$", REG_EXTENDED));
	assert_ok(regexec(&pattern, quay_version(), 0, NULL, 0));
	regfree(&pattern);
}

Test(config, now_is_the_monotonic_clock)
{
	struct timespec time;
	uint64_t before = quay_now();

	assert_ok(clock_gettime(CLOCK_MONOTONIC, &time));

	uint64_t between = QUAY_SEC((uint64_t)time.tv_sec) + (uint64_t)time.tv_nsec;

	assert_le(before, between);
	assert_le(between, quay_now());
}
