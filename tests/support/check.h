/* Suites and assertions. Assert only on the test's own thread: Criterion cannot fail from another. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <criterion/criterion.h>
#include <quay/quay.h>

/* How long a test waits for what must happen. Only a failing test ever waits this long. */
#define PATIENCE QUAY_SEC(30)
/* How long a test watches for what must not happen. On a busy machine it can miss a fault, never invent one.
 */
#define GLANCE QUAY_MS(10)

/* Declares the file's suite. The runner refuses one that was not declared, since it would have no timeout. */
#define SUITE(name) SUITE_WITH_TIMEOUT(name, 120)
#define SUITE_WITH_TIMEOUT(name, seconds) \
	TestSuite(name, .init = test_begin, .fini = test_end, .timeout = (seconds))

void test_begin(void);
void test_end(void);

/* Criterion skips a test by exiting, which the runner would take for a fault. */
#define skip_test(why)             \
	do {                       \
		test_end();        \
		cr_skip_test(why); \
	} while (0)

/* Integer comparisons that print both sides. */
#define assert_eq(a, b) check_equal((long long)(a), (long long)(b), #a " == " #b, __FILE__, __LINE__)
#define assert_le(a, b) check_at_most((long long)(a), (long long)(b), #a " <= " #b, __FILE__, __LINE__)
#define assert_ok(call) assert_eq(call, 0)

/* Polls until `a` equals `b`, or `condition` holds. */
#define await_eq(a, b) POLL(poll_until, a, b, "waiting for " #a " == " #b)
#define await(condition) POLL(poll_until, !!(condition), 1, "waiting for " #condition)
/* Polls for a GLANCE, during which `a` must equal `b`. */
#define assert_stays(a, b) POLL(poll_while, a, b, #a " staying " #b)

#define POLL(again, a, b, what)                                                   \
	for (struct poller poller_ = { quay_now(), what, __FILE__, __LINE__, 0 }; \
	     again(&poller_, (long long)(a), (long long)(b));)                    \
	continue

struct poller {
	uint64_t start;
	const char *what, *file;
	int line;
	uint64_t pause;
};

bool poll_until(struct poller *poller, long long actual, long long expected);
bool poll_while(struct poller *poller, long long actual, long long expected);
void check_equal(long long a, long long b, const char *what, const char *file, int line);
void check_at_most(long long a, long long b, const char *what, const char *file, int line);

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Sleeps, on any thread, without going through the library. A signal cuts it short. */
void nap(uint64_t time);

/* A number below `limit`, from a generator that `*seed` alone determines. */
uint32_t random_below(uint64_t *seed, uint32_t limit);

/* The number in an environment variable, or `fallback` if it is not set. */
uint64_t setting(const char *variable, uint64_t fallback);

#endif
