/* A pool under test, and exact books on its jobs. Every offer and every run is checked against the promises.
 */
#pragma once

#include "machine/sim.h"

#include <errno.h>
#include <quay/quay.h>

#define MAX_JOBS 2048

/* The longest that an idle machine may keep a job waiting: the standby's doze, and a few waves of threads. */
#define PATIENCE QUAY_MS(24)

/* Of a timer. The manager may still wake once for one that was cancelled. */
#define LONGEST_DELAY QUAY_SEC(100)

enum way {
	BY_SUBMIT,
	BY_WAITING,
	BY_WAITING_BRIEFLY,
	BY_BATCH,
	BY_TRY,
};

struct rig;
typedef void (*job_body)(struct rig *rig);

struct job {
	struct rig *rig;
	job_body body;
	enum {
		OFFERED,
		REFUSED,
		STARTED,
		ENDED,
		CANCELLED
	} state;
	const void *submitter; /* NULL for a try, which may overtake */
	uint64_t offered_at,
	        accepted_at; /* on the rig's own clock; accepted_at is 0 until the call returns */
	char input, output;  /* watched for races */
};

struct rig {
	struct quay_pool *pool;
	struct quay_config config;
	int cpus, leased;

	/* What a scenario may have done to the pool by now. */
	int most_threads, fewest_unleased;
	bool may_be_stopping, is_stopping, may_be_aborting;
	bool has_other_work; /* that the pool counts, and the books do not */
	bool may_be_swept;   /* which moves some of a submitter's jobs to another batch */

	struct sim_count gate;    /* wait_at_gate() passes once this is 1 */
	struct sim_count arrived; /* at the gate or a barrier */
	int barrier_size;

	uint64_t clock;
	int offered, refused, rejected, accepted, ended, cancelled;
	int oldest_waiting;     /* no job before this one has yet to start */
	int known_counted;      /* ended jobs that the pool has certainly counted too */
	struct sim_count lulls; /* times that no job was left */
	struct job jobs[MAX_JOBS];
};

/* A rig with a random small configuration, for the scenario to adjust before rig_start(). */
struct rig *rig_draw(int fewest_threads, int most_threads);
uint64_t rig_draw_idle_timeout(const struct rig *rig);
void rig_start(struct rig *rig);

/* Offers `count` jobs, which is 1 unless it is a batch, and returns what the pool said. */
int offer(struct rig *rig, enum way way, int count, job_body body);

/* Every accepted job ends, with no further call on the pool. */
void expect_jobs_to_end(struct rig *rig);

/* What the jobs wrote is visible, and the counters are exact. For after a drain or a stop. */
void expect_books_to_balance(struct rig *rig);

/* Ends the jobs, checks one of the promises about a pool at rest, and destroys the pool. */
void rig_finish(struct rig *rig);
void rig_destroy(struct rig *rig);

uint64_t rig_patience(const struct rig *rig);
int rig_unleased(const struct rig *rig);
struct quay_stats rig_stats(const struct rig *rig);

/* ---- Bodies ---- */

void do_nothing(struct rig *rig);
void wait_at_gate(struct rig *rig);

/* Waits until `barrier_size` jobs have arrived. */
void meet(struct rig *rig);

/* Computes, naps, says that it will block, submits a job or ends its thread. */
void do_anything(struct rig *rig);

/* ---- Threads that use the pool ---- */

#define MAX_CAST 6

struct cast {
	int count;
	struct sim_thread *threads[MAX_CAST];
};

void cast_add(struct cast *cast, int count, void (*actor)(void *rig), struct rig *rig);
void cast_join(struct cast *cast);

/* Now and then sleeps long enough for workers to park, or to retire. */
void maybe_pause(void);

/* Offers a few jobs that do anything, in any way. */
void act_as_submitter(void *rig);

/* Reads the gauges, which must add up. */
void act_as_observer(void *rig);
