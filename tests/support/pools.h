/* The steps that most tests share. They assert, so call them on the test's own thread, unless noted. */
#ifndef TESTS_POOLS_H
#define TESTS_POOLS_H

#include <quay/quay.h>

#include "gate.h"
#include "threads.h"

/* An idle_timeout that a test can afford to wait for. */
#define SHORT_IDLE QUAY_MS(10)

/* The defaults with these sizes, and no reserve. */
struct quay_config sized(int min_threads, int max_threads);
/* The same, with a limit on computing jobs. */
struct quay_config limited(int min_threads, int max_threads, int parallelism);

struct quay_pool *create(struct quay_config config);
void destroy(struct quay_pool *pool);
void drain(struct quay_pool *pool);

struct quay_config config_of(const struct quay_pool *pool);
/* Returns what quay_pool_set_config() does. */
int resize(struct quay_pool *pool, int min_threads, int max_threads);
void set_parallelism(struct quay_pool *pool, int parallelism);
void set_idle_timeout(struct quay_pool *pool, uint64_t idle_timeout);

struct quay_lease *acquire(struct quay_pool *pool, int threads);

/* A snapshot, whose identities have been checked. */
struct quay_stats stats(const struct quay_pool *pool);
/* NULL, or the identity that a snapshot breaks. For any thread. */
const char *broken_identity(const struct quay_stats *stats);

/* How many workers quay_pool_threads() shows in `state`. */
int threads_in_state(const struct quay_pool *pool, const char *state);
void await_all_parked(const struct quay_pool *pool);

void submit_many(struct quay_pool *pool, int count, quay_fn fn, void *arg);
/* Submits until the pool refuses as full, and returns how many it took; or another error. For any thread. */
int fill(struct quay_pool *pool, quay_fn fn, void *arg);
/* Submits `count` jobs that wait at `gate`, and waits until they all run. */
void hold(struct quay_pool *pool, struct gate *gate, int count);
/* Has a pool's only worker meet `jobs` at the end of a long backlog. It leaves refuse_threads() installed,
 * which keeps the worker alone. */
void submit_behind_backlog(struct quay_pool *pool, const struct quay_job *jobs, size_t count);
/* Submits `count` jobs that can only end by running all at once, and drains the pool. */
void assert_jobs_meet(struct quay_pool *pool, int count);
/* Runs `run(arg)` as a job, and gives its result. */
int in_job(struct quay_pool *pool, int (*run)(void *arg), void *arg);

/* Calls in the shape of an errand, with PATIENCE as their timeout. For any thread. */
int call_start(void *pool);
int call_drain(void *pool);
int call_stop(void *pool);
int call_abort(void *pool);
int call_join(void *pool);
int call_destroy(void *pool);
int call_submit(void *pool);
int call_sleep(void *unused);
int call_interrupt_fd(void *unused);
/* Creates a pool, grows it, reads it and destroys it: 0 if all went well. For a forked child. */
int use_a_new_pool(void *unused);

void ignore_state(struct quay_pool *pool, enum quay_state state, int error, void *user);

/* The heap that the process uses, plus the resident part of the library's mappings. */
size_t memory_in_use(void);

#endif
