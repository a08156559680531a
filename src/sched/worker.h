/* A worker, as the layers above the scheduler know it. Its fields are in sched/internal.h, for sched/ alone.
 */
#pragma once

#include "os/compiler.h"
#include "sync/interrupt.h"

#include <quay/observe.h>

struct sched;
struct worker;

extern THREAD_LOCAL struct worker *current_worker;

/* The calling thread, if it is running an unleased job; and the same if that is of this scheduler. */
struct worker *worker_in_job(void);
struct worker *worker_inside(const struct sched *sched);

/* ---- Any thread may ask ---- */

/* What does not change while a worker lives, and is needed for each task. Its record begins with this. */
struct worker_view {
	struct sched *sched;
	struct tally *tally;
	int id;
	uintptr_t stack_top;
	_Atomic uintptr_t stack_limit; /* 0 until the manager has found it, which spares each worker a heap */
};

static inline const struct worker_view *worker_view(const struct worker *worker)
{
	return (const struct worker_view *)worker;
}

static inline int worker_id(const struct worker *worker)
{
	return worker_view(worker)->id;
}

static inline struct sched *worker_sched(const struct worker *worker)
{
	return worker_view(worker)->sched;
}

struct interrupt *worker_interrupt(struct worker *worker);
const void *worker_lease(const struct worker *worker);

/* False if the record has no working thread. */
bool worker_describe(const struct worker *worker, struct quay_thread_info *info);

/* ---- For a job that sleeps. These do nothing on any other thread. ---- */

/* Gives the job's permit to another worker. */
void worker_will_block(void);

/* event_wait(), with the permit given up meanwhile. */
bool worker_wait(struct event *event, uint32_t key, uint64_t deadline);
void worker_has_woken(void);

/* ---- For a job that stands in for others, such as tasks ---- */

/* The running job is not to be counted. It counts those that it runs in the worker's tally. */
struct sched *worker_stand_in(struct worker *self);

/* Has the dump and on_stall name `job`, and crew_interrupt() reach it by `tag`. Returns its job number. */
uint64_t worker_show(struct worker *self, struct quay_job job, const void *tag);
void worker_clear_tag(struct worker *self);
void worker_interrupt_own_job(struct worker *self);

/* Whether the job may run another after `count`, or should go to the back of the queue. */
bool worker_may_run_more(struct worker *self, unsigned count);

/* The job that the worker would run next, which the caller may claim in its place. */
bool worker_peek(struct worker *self, struct quay_job *job);
bool worker_claim_peeked(struct worker *self);

/* Goes on under a new job number, which no earlier interrupt can reach. */
void worker_renumber(struct worker *self);

/* What runs between these two has a number, and so interrupts, of its own. The second returns the new one. */
struct outer_job {
	struct quay_job job;
	const void *tag;
	uint64_t number;
	bool interrupted;
};
void worker_begin_nested(struct worker *self, struct outer_job *outer);
uint64_t worker_end_nested(struct worker *self, const struct outer_job *outer);

/* ---- For a service, which has the worker to itself ---- */

void worker_set_lease(struct worker *self, const void *lease);

/* Runs a job that the pool does not count. It starts interrupted if `*closing` is set. */
void worker_run_leased(struct worker *self, struct quay_job job, const atomic_bool *closing);

/* Runs a job that was admitted. */
void worker_run_admitted(struct worker *self, struct quay_job job);
