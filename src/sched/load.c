#include "sched/load.h"

#include "os/random.h"
#include "sched/internal.h"

#include <limits.h>

/* How much CPU each computation may have while jobs wait, before one more worker is let in. */
#define OVERRUN_TIME QUAY_MS(40)

/* The most that long jobs can teach the pool to wait, since the next ones may be spinning for each other. */
#define MAX_OVERRUN_TIME QUAY_SEC(1)

/* A worker beyond a quota would have the whole process throttled, so there it takes longer. */
#define CAPPED_OVERRUN_TIME QUAY_MS(250)

/* Of the workers without a permit, a count asks the kernel about so many, and scales that up. */
#define SAMPLE_SIZE 16

/* A worker that came for a job more recently has more likely been preempted than gone to sleep. */
#define TIME_TO_BLOCK QUAY_US(20)

/* Holders that wait inside the kernel lose one permit in this time, while they keep being found so. */
#define KERNEL_WAIT_TIME QUAY_MS(1)
#define KERNEL_WAIT_MEMORY QUAY_MS(8)

/* Jobs that block come back at random. A few runnable ones for each CPU keep it full, and more only queue. */
#define MOST_RUNNABLE_PER_CPU 6

/* A sample is rough, so only this part of a surplus parks at a time. */
#define SURPLUS_PER_PARK 4

/* More than this many runnable workers without a permit, for each CPU, are a crowd. */
#define CROWD_PER_CPU 2

/* A check for one costs up to 100 us. They come sooner if the number of workers awake has doubled. */
#define CROWD_CHECK_INTERVAL QUAY_MS(4)

/* After a surplus, workers start no faster than the CPUs finish jobs, until none has for a while. */
#define MIN_START_GAP QUAY_US(200)
#define MAX_START_GAP QUAY_MS(10)
#define PACING_TIME QUAY_MS(250)

/* Jobs are light once so many checks in a row have found that the CPUs could finish one in this time. */
#define LIGHT_CHECKS 2
#define LIGHT_GAP QUAY_US(30)

static uint64_t cpu_time_of(const struct worker *worker)
{
	return thread_cpu_time(atom_load(&worker->handle, relaxed));
}

static enum activity activity_of(struct worker *worker)
{
	return thread_activity(atom_load(&worker->handle, relaxed), &worker->asleep_at);
}

static void retake(struct worker *holder, enum permit_state why)
{
	permit_revoke(&holder->sched->permits, &holder->permit, why);
	run_queue_make_stale(&holder->taker);
}

void load_retake_any(struct sched *sched)
{
	int id = bitmap_next(&sched->permits.holders, 0);

	if (id >= 0)
		retake(worker_at(sched, id), PERMIT_BLOCKED);
}

/* ---- The way out for computations that go on and on, or spin for each other ---- */

/* How long the same workers have held permits without finishing a job. */
static uint64_t time_without_progress(struct sched *sched, uint64_t now)
{
	/* A job that runs its own tasks gets nowhere with those that others have queued. */
	bool counts_nested = run_queue_length(&sched->queue) == 0;
	uint64_t progress = 0;

	bitmap_for_each (id, &sched->permits.holders) {
		const struct tally *tally = worker_at(sched, id)->tally;
		uint64_t jobs = counts_nested ? tally_finished(tally) : atom_load(&tally->completed, relaxed);

		progress = 31 * progress + (uint64_t)id + 1 + (jobs << 16);
	}
	if (atom_swap(&sched->load.progress, progress, relaxed) != progress)
		atom_store(&sched->load.progress_at, now, relaxed);
	return now - MIN(atom_load(&sched->load.progress_at, relaxed), now);
}

static bool retake_if_overrun(struct worker *self, int runnable, uint64_t now)
{
	struct sched *sched = self->sched;
	uint64_t learned = atom_load(&sched->load.shortest_overrun, relaxed) * 3 / 2;
	uint64_t cpu_time = MAX(OVERRUN_TIME, MIN(learned, MAX_OVERRUN_TIME));
	uint64_t shared_out = cpu_time * (uint64_t)runnable / (uint64_t)permits_limit(&sched->permits);

	if (time_without_progress(sched, now) <
	    MAX(shared_out, machine_is_capped(sched) ? CAPPED_OVERRUN_TIME : cpu_time))
		return false;
	atom_store(&sched->load.progress_at, now, relaxed);
	/* Or the caller would only join a recursion, and leave the rest waiting. */
	self->taker.ring_first = true;
	/* All of them, so that the next short job finds no permit held, and is given a worker at once. */
	bitmap_for_each (id, &sched->permits.holders) {
		struct worker *holder = worker_at(sched, id);

		atom_store(&holder->overrun_began, cpu_time_of(holder) - cpu_time, relaxed);
		retake(holder, PERMIT_OVERRUN);
	}
	return true;
}

/* Long jobs that do end teach the pool to wait for the next ones. */
void load_note_overrun_ended(struct worker *self)
{
	uint64_t shortest = atom_load(&self->sched->load.shortest_overrun, relaxed);
	uint64_t time = cpu_time_of(self) - atom_load(&self->overrun_began, relaxed);

	if (!shortest || time < shortest)
		atom_store(&self->sched->load.shortest_overrun, time, relaxed);
}

void load_note_new_backlog(struct sched *sched)
{
	atom_store(&sched->load.shortest_overrun, 0, relaxed);
	atom_store(&sched->load.paced_until, 0, relaxed);
}

/* ---- Counting ---- */

/* Runnable workers. */
struct count {
	int holders, spare, overruns;
	bool holder_waits_here, one_waits_here, had_sleeper;
	struct worker *misplaced; /* a holder that waits for a busy CPU */
};

static void count_without_permits(struct worker *self, struct count *count)
{
	struct sched *sched = self->sched;
	int records = worker_count(sched), stride = howmany(records, SAMPLE_SIZE);

	for (int id = (int)random_below(&self->taker.random, (uint32_t)stride); id < records; id += stride) {
		struct worker *worker = worker_at(sched, id);

		if (!worker_is_in_job(worker) || worker_lease(worker) ||
		    bitmap_has(&sched->permits.holders, id))
			continue;

		enum activity activity = activity_of(worker);
		if (activity >= ACTIVITY_RUNNING)
			*(permit_state(&worker->permit) == PERMIT_OVERRUN ? &count->overruns
			                                                  : &count->spare) += stride;
		count->one_waits_here |= activity == ACTIVITY_WAITS_HERE;
	}
}

/* True once holders have kept waiting inside the kernel, as for a disk. Brief waits are for its locks, for
 * which more threads would only queue. */
static bool kernel_waits_last(struct sched *sched)
{
	uint64_t now = clock_now(), since = atom_load(&sched->load.kernel_wait_since, relaxed);
	bool is_new = now > since + KERNEL_WAIT_MEMORY,
	     has_lasted = !is_new && now >= since + KERNEL_WAIT_TIME;

	if (is_new || has_lasted)
		atom_store(&sched->load.kernel_wait_since, now, relaxed);
	return has_lasted;
}

/* It retakes from those that sleep, and stops once `enough` do not. */
static void count_holders(struct worker *self, struct count *count, int enough)
{
	bitmap_for_each (id, &self->sched->permits.holders) {
		struct worker *holder = worker_at(self->sched, id);
		if (holder == self)
			continue;

		enum activity activity = activity_of(holder);
		count->one_waits_here |= activity == ACTIVITY_WAITS_HERE;
		count->holder_waits_here |= activity == ACTIVITY_WAITS_HERE;
		count->had_sleeper |= activity == ACTIVITY_ASLEEP;
		if (activity == ACTIVITY_WAITS_ELSEWHERE)
			count->misplaced = holder;
		if (activity == ACTIVITY_ASLEEP ||
		    (activity == ACTIVITY_IN_KERNEL_WAIT && kernel_waits_last(self->sched)))
			retake(holder, PERMIT_BLOCKED);
		else if (++count->holders == enough)
			break;
	}
}

static bool is_paced(const struct sched *sched)
{
	uint64_t until = atom_load(&sched->load.paced_until, relaxed);

	return until && clock_now() < until;
}

/* Tells the workers without a permit what a count has found, and returns how many too many are runnable. */
static int publish_count(struct sched *sched, int runnable, int spare)
{
	struct permits *permits = &sched->permits;
	int limit = permits_limit(permits);
	int surplus = MAX(runnable - limit * (machine_is_capped(sched) ? 1 : MOST_RUNNABLE_PER_CPU), 0);
	bool is_crowded = spare > limit * CROWD_PER_CPU || is_paced(sched);

	if (atom_load(&permits->to_park, relaxed) != howmany(surplus, SURPLUS_PER_PARK))
		atom_store(&permits->to_park, howmany(surplus, SURPLUS_PER_PARK), relaxed);
	if (atom_load(&permits->is_crowded, relaxed) != is_crowded)
		atom_store(&permits->is_crowded, is_crowded, relaxed);
	return surplus;
}

enum load_verdict load_count(struct worker *self, bool cpu_seems_free, uint64_t now)
{
	struct sched *sched = self->sched;
	struct permits *permits = &sched->permits;
	struct count count = { 0 };
	int limit = permits_limit(permits);

	/* Among hundreds of sleepers a sample takes longer than their jobs compute, and would hold growth
	 * back. */
	if (atom_load(&sched->load.light_checks, relaxed) < LIGHT_CHECKS ||
	    atom_load(&permits->is_crowded, relaxed))
		count_without_permits(self, &count);

	int room = MAX(limit - count.overruns, 1) - count.spare;
	count_holders(self, &count, permits_held(permits) < room ? 1 : INT_MAX);

	/* The kernel can take a tick to move a waiting thread to a free CPU. */
	bool is_lopsided = cpu_seems_free && !count.one_waits_here && !machine_is_capped(sched);
	if (is_lopsided && count.misplaced && permits_free(permits) <= 0)
		retake(count.misplaced, PERMIT_NONE);
	if (permits_held(permits) < room && count.holder_waits_here)
		return retake_if_overrun(self, 1, now) ? LOAD_HAS_ROOM : LOAD_HAS_ROOM_ELSEWHERE;
	if (permits_held(permits) < room || (is_lopsided && permits_free(permits) > 0)) {
		publish_count(sched, 0, count.spare);
		return count.had_sleeper ? LOAD_HAD_SLEEPER : LOAD_HAS_ROOM;
	}

	int runnable = count.holders + count.spare;
	publish_count(sched, runnable, count.spare);
	if (retake_if_overrun(self, runnable + count.overruns, now))
		return LOAD_HAS_ROOM;
	return runnable > limit ? LOAD_HAS_SPARE : LOAD_IS_FULL;
}

static uint64_t cpu_time_per_job(struct worker *self)
{
	uint64_t cpu_time = cpu_time_of(self), jobs = interrupt_job_number(&self->interrupt) / 2;
	uint64_t mean =
	        jobs > self->jobs_mark ? (cpu_time - self->cpu_time_mark) / (jobs - self->jobs_mark) : 0;

	self->cpu_time_mark = cpu_time;
	self->jobs_mark = jobs;
	return mean;
}

void load_check_for_crowd(struct worker *self)
{
	struct sched *sched = self->sched;
	struct load *load = &sched->load;
	struct count count = { 0 };
	int limit = permits_limit(&sched->permits), awake = sched_awake_workers(sched);

	if (awake <= limit * CROWD_PER_CPU + 1) {
		if (atom_load(&load->light_checks, relaxed))
			atom_store(&load->light_checks, 0, relaxed);
		publish_count(sched, 0, 0);
		return;
	}

	uint64_t now = clock_now();
	int awake_before = atom_load(&load->awake_at_check, relaxed);
	bool has_doubled = awake >= 2 * awake_before;
	if (!has_doubled && now < atom_load(&load->next_crowd_check, relaxed))
		return;

	/* Jobs that hardly compute make no crowd, and a count would hold one up. */
	uint64_t gap = cpu_time_per_job(self) / (uint64_t)limit;
	bool counts = has_doubled || gap >= MIN_START_GAP || atom_load(&sched->permits.is_crowded, relaxed);
	atom_store(&load->awake_at_check, counts ? awake : MIN(awake, awake_before), relaxed);
	atom_store(&load->next_crowd_check, now + CROWD_CHECK_INTERVAL, relaxed);
	if (gap)
		atom_store(&load->light_checks,
		           gap < LIGHT_GAP ? MIN(atom_load(&load->light_checks, relaxed) + 1, LIGHT_CHECKS)
		                           : 0,
		           relaxed);
	if (!counts)
		return;
	count_without_permits(self, &count);
	if ((publish_count(sched, count.spare, count.spare) || is_paced(sched)) && gap) {
		atom_store(&load->start_gap, MIN(gap, MAX_START_GAP), relaxed);
		atom_store(&load->paced_until, gap < MIN_START_GAP ? 0 : now + PACING_TIME, relaxed);
	}
}

bool load_may_start(const struct sched *sched, uint64_t now)
{
	return !is_paced(sched) || now >= atom_load(&sched->standby.calm_since, relaxed) +
	                                           atom_load(&sched->load.start_gap, relaxed);
}

bool load_only_holder_seems_asleep(struct sched *sched, uint64_t now)
{
	struct permits *permits = &sched->permits;
	int id = bitmap_next(&permits->holders, 0);
	if (id < 0 || permits_held(permits) > 1 || permits_free(permits) < 1)
		return false;

	struct worker *holder = worker_at(sched, id);
	if (!worker_is_in_job(holder) || now < run_queue_searched_at(&holder->taker) + TIME_TO_BLOCK)
		return false;

	/* If it has not run since the last guess either, then that was right. */
	uint64_t cpu_time = cpu_time_of(holder);
	if (atom_swap(&holder->guessed_at, cpu_time, relaxed) != cpu_time)
		return cpu_time_of(holder) == cpu_time;
	retake(holder, PERMIT_BLOCKED);
	return true;
}

bool load_holder_needs_this_cpu(struct worker *self)
{
	struct count count = { 0 };

	count_holders(self, &count, 1);
	return count.one_waits_here || (count.holders && is_on_submitters_cpu(self->sched));
}
