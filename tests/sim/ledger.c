/* The books: what is checked whenever a job is offered, starts or ends. */
#include "ledger.h"

#include <pthread.h>
#include <string.h>

/* Below this many jobs each submitter has one batch, from which workers claim in order. */
#define ONE_BATCH 256

#define MARKED_ERRNO 12345

static _Thread_local struct {
	const struct rig *attached_to;
	const struct job *running;
	const void *name;
	int uncounted; /* jobs that this worker has ended, and the pool may not have counted */
} me;

static int unfinished(const struct rig *rig)
{
	return rig->offered - rig->refused - rig->ended - rig->cancelled;
}

static void note_progress(struct rig *rig)
{
	if (!unfinished(rig))
		sim_count_add(&rig->lulls, 1);
}

static int number_of(const struct job *job)
{
	return (int)(job - job->rig->jobs);
}

/* Earlier jobs may have been claimed and not yet started, but only one by each other thread. */
static void check_order(struct rig *rig, const struct job *job)
{
	bool is_exact = rig->most_threads == 1;
	int passed = 0;

	while (rig->oldest_waiting < rig->offered && rig->jobs[rig->oldest_waiting].state != OFFERED)
		rig->oldest_waiting++;
	if (rig->may_be_aborting ||
	    (!is_exact && (!job->submitter || rig->offered >= ONE_BATCH || rig->may_be_swept)))
		return;
	for (const struct job *earlier = &rig->jobs[rig->oldest_waiting]; earlier < job; earlier++) {
		bool came_first = earlier->accepted_at && earlier->accepted_at < job->offered_at;

		if (earlier->state == OFFERED &&
		    ((job->submitter && earlier->submitter == job->submitter) || (is_exact && came_first)))
			sim_check(++passed < rig->most_threads, "order: job %d overtook job %d",
			          number_of(job), number_of(earlier));
	}
}

static void end(void *arg)
{
	struct job *job = arg;

	sim_note("ends job %d", number_of(job));
	sim_write(&job->output);
	job->state = ENDED;
	job->rig->ended++;
	me.running = NULL;
	me.uncounted++;
	note_progress(job->rig);
}

static void take_up(struct job *job)
{
	sim_check(job->state == OFFERED, "exactly once: job %d was taken up after it had been %s",
	          number_of(job), job->state == REFUSED ? "refused" : "taken up");
	sim_read(&job->input);
}

static void run(void *arg)
{
	struct job *job = arg;
	struct rig *rig = job->rig;

	sim_note("starts job %d", number_of(job));
	take_up(job);
	job->state = STARTED;
	check_order(rig, job);
	if (!sim_buffered_stores()) {
		rig->known_counted += me.uncounted;
		me.uncounted = 0;
	}
	me.running = job;
	pthread_cleanup_push(end, job);
	job->body(rig);
	pthread_cleanup_pop(true);
}

void ledger_cancel(struct quay_job cancelled, void *rig)
{
	struct job *job = cancelled.arg;

	sim_check(cancelled.fn == run && job->rig == rig && job->rig->may_be_aborting,
	          "exactly once: on_cancel was called without cause");
	take_up(job);
	job->state = CANCELLED;
	job->rig->cancelled++;
	note_progress(rig);
}

static int call(struct rig *rig, enum way way, struct job *first, int count)
{
	struct quay_job jobs[count];

	switch (way) {
	case BY_SUBMIT:
		return quay_submit(rig->pool, run, first);
	case BY_WAITING:
		return quay_submit_wait(rig->pool, run, first, QUAY_FOREVER);
	case BY_WAITING_BRIEFLY:
		return quay_submit_wait(rig->pool, run, first, sim_pick(0, QUAY_US(10), QUAY_US(300)));
	case BY_TRY:
		return quay_try_execute(rig->pool, run, first);
	default:
		for (int i = 0; i < count; i++)
			jobs[i] = (struct quay_job){ run, first + i };
		return quay_submit_batch(rig->pool, jobs, (size_t)count);
	}
}

/* `crowd` is the most jobs that the pool can have held, or been offered, at any moment of the call. */
static void check_refusal(const struct rig *rig, enum way way, int error, int crowd)
{
	bool is_inside = me.running && me.running->rig == rig;

	if (error == -ESHUTDOWN)
		sim_check(is_inside ? rig->may_be_aborting : rig->may_be_stopping,
		          "a running pool gave -ESHUTDOWN");
	else if (way == BY_TRY)
		sim_check(error == -EBUSY, "a try gave: %s", strerror(-error));
	else if (error == (way == BY_WAITING && is_inside ? -EDEADLK
	                   : way == BY_WAITING            ? 0
	                   : way == BY_WAITING_BRIEFLY    ? -ETIMEDOUT
	                                                  : -EAGAIN))
		sim_check(rig->has_other_work || crowd > rig->fewest_unleased + (int)rig->config.max_queued,
		          "bounded: refused with at most %d jobs in the pool", crowd);
	else
		sim_fail("a submit gave: %s", strerror(-error));
}

int offer(struct rig *rig, enum way way, int count, job_body body)
{
	struct job *first = &rig->jobs[rig->offered];
	bool must_refuse = rig->is_stopping && !(me.running && me.running->rig == rig);
	int gone_before = rig->refused + rig->known_counted;

	sim_check((rig->offered += count) <= MAX_JOBS, "MAX_JOBS is too small");
	me.name = me.name ? me.name : first;
	rig->clock++;
	for (struct job *job = first; job < first + count; job++) {
		*job = (struct job){
			rig, body, OFFERED, way == BY_TRY ? NULL : me.name, rig->clock, 0, 0, 0
		};
		sim_write(&job->input);
	}
	sim_note("offers %d from job %d, in way %d", count, number_of(first), way);
	sim_take_slow_call();
	errno = MARKED_ERRNO;

	int error = call(rig, way, first, count);
	int crowd = rig->offered - gone_before;
	const char *slow_call = sim_take_slow_call();

	sim_note("is answered %d", error);
	sim_check(errno == MARKED_ERRNO, "a submit changed errno");
	sim_check(!slow_call || (rig->config.record_latency && strcmp(slow_call, "clock_gettime") == 0) ||
	                  me.attached_to != rig || way == BY_WAITING || way == BY_WAITING_BRIEFLY ||
	                  crowd > (int)rig->config.queue_capacity,
	          "lock-free: a submit made %s", slow_call);
	sim_check(!must_refuse || !rig->is_stopping || error == -ESHUTDOWN, "a stopping pool answered %d",
	          error);
	me.attached_to = rig;
	rig->clock++;
	for (struct job *job = first; job < first + count; job++) {
		sim_check(!error || job->state == OFFERED, "exactly once: job %d ran, and was refused",
		          number_of(job));
		if (error)
			job->state = REFUSED;
		else
			job->accepted_at = rig->clock;
	}
	if (error) {
		check_refusal(rig, way, error, crowd);
		rig->refused += count;
		rig->rejected += error == -EBUSY ? 0 : count;
		note_progress(rig);
		return error;
	}
	rig->accepted += count;
	sim_check(rig->accepted - rig->ended - rig->cancelled <=
	                  rig->most_threads + (int)rig->config.max_queued,
	          "bounded: the pool holds %d jobs", rig->accepted - rig->ended - rig->cancelled);
	return 0;
}

void expect_jobs_to_end(struct rig *rig)
{
	while (unfinished(rig)) {
		int ended = rig->ended;

		sim_check(sim_count_reaches(&rig->lulls, rig->lulls.value + 1, rig_patience(rig)) ||
		                  rig->ended != ended,
		          "no stranding: %d jobs are left, and nothing happens", unfinished(rig));
	}
}

void expect_books_to_balance(struct rig *rig)
{
	struct quay_stats stats;

	sim_check(!unfinished(rig), "exactly once: %d accepted jobs have not ended", unfinished(rig));
	for (struct job *job = rig->jobs; job < rig->jobs + rig->offered; job++)
		sim_read(&job->output);
	if (!rig->pool || rig->has_other_work)
		return;
	stats = rig_stats(rig);
	sim_check((int)stats.submitted == rig->accepted && (int)stats.completed == rig->ended &&
	                  (int)stats.cancelled == rig->cancelled && (int)stats.rejected == rig->rejected &&
	                  stats.queued == 0,
	          "the counters of a quiet pool are wrong");
}
