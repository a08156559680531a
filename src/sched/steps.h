/* The steps of a worker's loop, which worker.c puts together. */
#pragma once

#include "sched/worker.h"

/* Claims a job, and passes the wake check on. False if there is none for this worker. */
bool worker_find_job(struct worker *self, struct quay_job *job);

/* Runs `job`, and then those that the worker already knows of, until something needs its attention. */
void worker_run_jobs(struct worker *self, struct quay_job job);

/* Is ready until there is mail, or reason to look at the queue (MAIL_BUSY). */
enum mail worker_rest(struct worker *self, struct quay_job *job);

/* Ends whatever pthread_exit() has cut short. */
void worker_count_out_job(struct worker *self);
