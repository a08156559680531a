/* A worker, as the layers above the scheduler know it. Its fields are in sched/internal.h, for sched/ alone.
 */
#pragma once

#include "os/compiler.h"
#include "sync/interrupt.h"

#include <quay/observe.h>

struct sched;
struct worker;

extern THREAD_LOCAL struct worker *current_worker;

/* The calling thread, if it is running an unleased job of this scheduler. */
struct worker *worker_inside(const struct sched *sched);

/* ---- Any thread may ask ---- */

int worker_id(const struct worker *worker);
struct sched *worker_sched(const struct worker *worker);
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

/* Admitted jobs that have ended, and that admission has yet to hear of. */
struct outcomes {
	uint32_t completed, cancelled;
};

/* Has the dump and on_stall name `job`. Returns the number by which it can be interrupted. */
uint64_t worker_show(struct worker *self, struct quay_job job);

/* Whether the job may run another after `count`, or should go to the back of the queue. */
bool worker_may_run_more(struct worker *self, unsigned count);

/* Counts what has ended, and goes on under a new number, which no earlier interrupt can reach. */
void worker_begin_next(struct worker *self, struct outcomes ended);

/* Has the running job count as `ended`, and not as one completed job. */
void worker_count_as(struct worker *self, struct outcomes ended);

/* What runs between these two has a number, and so interrupts, of its own. */
struct outer_job {
	struct quay_job job;
	uint64_t number;
	bool interrupted;
};
void worker_begin_nested(struct worker *self, struct outer_job *outer);
void worker_end_nested(struct worker *self, const struct outer_job *outer);

/* ---- For a service, which has the worker to itself ---- */

void worker_set_lease(struct worker *self, const void *lease);

/* Runs a job that the pool does not count. It starts interrupted if `*closing` is set. */
void worker_run_leased(struct worker *self, struct quay_job job, const atomic_bool *closing);

/* Runs a job that was admitted. */
void worker_run_admitted(struct worker *self, struct quay_job job);
