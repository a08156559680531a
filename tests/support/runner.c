/* Closes the ways in which Criterion lets a broken run pass. */
#include <criterion/hooks.h>
#include <criterion/internal/ordered-set.h>
#include <criterion/options.h>
#include <criterion/stats.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "check.h"
#include "seam.h"
#include "threads.h"

/* The process whose test has begun and not ended. Its forked children may exit as they like. */
static pid_t testing;

static void give_up(const char *why, const char *name)
{
	fprintf(stderr, "%s%s\n", why, name);
	_exit(EXIT_FAILURE);
}

static void refuse_early_exit(void)
{
	if (testing == getpid())
		give_up("The test called exit()", "");
}

void test_begin(void)
{
	testing = getpid();
	cr_assert(atexit(refuse_early_exit) == 0);
	note_first_threads();
}

void test_end(void)
{
	testing = 0;
	seam_intercept(NULL);
}

ReportHook(PRE_SUITE)(struct criterion_suite_set *set)
{
	if (!set->suite.data || set->suite.data->timeout <= 0)
		give_up("Declare this suite with SUITE(): ", set->suite.name);
}

ReportHook(POST_ALL)(struct criterion_global_stats *stats)
{
	if (stats->tests_passed + stats->tests_failed == 0)
		give_up("No test ran", "");
	/* A process that dies after its test's last line, as on a leak report, earns only a warning. */
	if (stats->warnings)
		give_up("A test's process failed outside the test", "");
}

/* The sanitizers ask these for their defaults. Without them a finding is printed, and the test passes. */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);

const char *__asan_default_options(void)
{
	return "abort_on_error=1:detect_stack_use_after_return=1";
}

const char *__ubsan_default_options(void)
{
	return "halt_on_error=1:abort_on_error=1:print_stacktrace=1";
}

const char *__tsan_default_options(void)
{
	return "halt_on_error=1:abort_on_error=1:die_after_fork=0:atexit_sleep_ms=0";
}

#ifdef UNDER_TSAN
/* Criterion's sandbox draws the address of its arena from rand_r(), and most are forbidden under TSan. */
int rand_r(unsigned *seed)
{
	static int draws;

	(void)seed;
	return 0x350000 + draws++ % 0x1000;
}
#endif

int main(int argc, char **argv)
{
	struct criterion_test_set *tests = criterion_initialize();
	bool passed = true;

	/* Tests that run side by side lose their timeouts. */
	criterion_options.jobs = 1;
	if (criterion_handle_args(argc, argv, true))
		passed = criterion_run_all_tests(tests);
	criterion_finalize(tests);
	return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
