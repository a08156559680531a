/** @file
 * Jobs, time and the conventions that every call follows.
 *
 * Calls return 0 (or a count) or a negative errno, and leave `errno` alone. A NULL or out-of-range
 * argument gives `-EINVAL`. Strings are copied. Times are nanoseconds on `CLOCK_MONOTONIC`; timeouts are
 * relative and end in `-ETIMEDOUT`. Every call is safe from any thread, jobs included, but not from a
 * signal handler. In a forked child, every call on an inherited pool gives `-ECHILD`.
 *
 * A call that fills a struct is an inline wrapper that passes the caller's `sizeof` to a `_sized`
 * function, so that structs can grow without breaking programs that are already built.
 */
#ifndef QUAY_BASE_H
#define QUAY_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @cond */
#ifdef __cplusplus
#define QUAY_API extern "C" __attribute__((visibility("default")))
#else
#define QUAY_API __attribute__((visibility("default")))
#endif
#define QUAY_MUST_CHECK __attribute__((warn_unused_result))
/** @endcond */

/** Microseconds, as Quay counts time. */
#define QUAY_US(n) ((uint64_t)((n)*1000ull))
/** Milliseconds, as Quay counts time. */
#define QUAY_MS(n) ((uint64_t)((n)*1000000ull))
/** Seconds, as Quay counts time. */
#define QUAY_SEC(n) ((uint64_t)((n)*1000000000ull))
/** A timeout that never ends. */
#define QUAY_FOREVER UINT64_MAX

/** An elastic pool of threads and its queue. */
struct quay_pool;

/** The code of a job. It may block for as long as it likes. */
typedef void (*quay_fn)(void *arg);

/** A unit of work: `fn(arg)`. */
struct quay_job {
	quay_fn fn; /**< What to call. */
	void *arg;  /**< What to pass it. */
};

/** The version of the library that is loaded, as "major.minor.patch". */
QUAY_API const char *quay_version(void);

/** Nanoseconds on `CLOCK_MONOTONIC`. */
QUAY_API uint64_t quay_now(void);

#endif
