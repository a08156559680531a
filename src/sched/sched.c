#include "sched/sched.h"

#include "sched/internal.h"

int sched_init(struct sched *sched, const struct settings *settings, struct quay_job fill_vacancy)
{
	const struct quay_config *config = &settings->config;
	struct run_queue_sizes sizes = { config->queue_capacity, config->max_queued, config->max_threads };

	sched->settings = settings;
	sched->fill_vacancy = fill_vacancy;
	table_init(&sched->crew.workers, sizeof(struct worker));
	idle_init(&sched->idle);
	machine_init(sched);

	int error = run_queue_init(&sched->queue, sizes, &sched->bell);
	if (error)
		return error;

	uint32_t max_submitters = run_queue_max_submitters(&sched->queue, config->max_queued);
	if ((error = admission_init(&sched->admission, max_submitters, &sched->bell)))
		return error;
	return submitters_init(&sched->submitters, &sched->queue, &sched->admission, max_submitters);
}

void sched_destroy(struct sched *sched)
{
	submitters_destroy(&sched->submitters);
	table_destroy(&sched->crew.workers);
	run_queue_destroy(&sched->queue);
	table_destroy(&sched->idle.mailboxes);
	admission_destroy(&sched->admission);
}

void sched_trim_permits(struct sched *sched)
{
	bitmap_for_each (id, &sched->permits.holders)
		if (permits_free(&sched->permits) < 0)
			permit_revoke(&sched->permits, &worker_at(sched, id)->permit, PERMIT_NONE);
}

void sched_resize(struct sched *sched, int max_threads, int leased_threads)
{
	atom_store(&sched->limits.leased_threads, leased_threads, seq_cst);
	headcount_change(&sched->headcount, max = (uint16_t)max_threads);
	atom_store(&sched->permits.max_threads, max_threads, relaxed);
	sched_trim_permits(sched);
	admission_set_bound(&sched->admission, (uint32_t)sched->settings->config.max_queued +
	                                               (uint32_t)(max_threads - leased_threads));
	sched_ring_manager(sched);
}

THREAD_LOCAL const struct sched *managed_here;

bool sched_has_jobs(struct sched *sched)
{
	struct headcount count = sched_headcount(sched);

	return !count.pauses && (count.urgent || run_queue_has_jobs(&sched->queue));
}

/* At the limit, the next worker to finish a job looks; and one that leaves rings the bell. */
static bool can_grow(const struct sched *sched)
{
	struct headcount count = sched_headcount(sched);

	return count.threads < headcount_limit(count);
}

static void raise_notice(struct sched *sched, atomic_bool *notice)
{
	if (atom_load(notice, seq_cst))
		return;
	atom_store(notice, true, seq_cst);
	sched_ring_manager(sched);
}

static void note_submitters_cpu(struct idle *idle)
{
	KEEP_ERRNO;
	int cpu = sched_getcpu();

	if (atom_load(&idle->submitter_cpu, relaxed) != cpu)
		atom_store(&idle->submitter_cpu, cpu, relaxed);
}

bool sched_wake(struct sched *sched, enum haste haste)
{
	struct idle *idle = &sched->idle;

	if (unlikely(machine_can_trap_workers(sched)))
		raise_notice(sched, &sched->notices.may_be_trapped);
	if (idle_alert_searcher(idle))
		return true;
	if (!current_worker && !managed_here && !idle_standby_is_called(idle))
		note_submitters_cpu(idle);
	if (permits_call_for_worker(&sched->permits) ? idle_wake_parked(idle)
	                                             : idle_call_standby(idle, haste))
		return true;
	if (can_grow(sched) && managed_here != sched)
		sched_ring_manager(sched);
	return false;
}

bool sched_has_thread_to_spare(const struct sched *sched)
{
	return idle_has_ready(&sched->idle) || can_grow(sched);
}

void sched_pass_on(struct sched *sched, enum haste haste)
{
	const struct idle *idle = &sched->idle;

	/* To look for jobs reads other workers' lines, so first see whether anything could come of it. */
	if (!sched_has_thread_to_spare(sched))
		return;
	if (haste == HASTE_NONE && idle_standby_is_called(idle) && !idle_has_spinner(idle) &&
	    !permits_call_for_worker(&sched->permits))
		return;
	if (sched_has_jobs(sched))
		sched_wake(sched, haste);
}

static void sched_list(struct sched *sched, struct lane *lane, struct worker *maker, struct listing listing)
{
	run_queue_list(&sched->queue, lane, maker ? &maker->taker : NULL, listing);
	/* Pairs with the fence in mailbox_become_ready(): either the worker sees this job, or we see that it
	 * is ready. */
	fence_after_rmw();
	sched_wake(sched, HASTE_NONE);
}

int sched_enqueue(struct sched *sched, struct submitter *self, struct worker *maker,
                  const struct quay_job *jobs, size_t count)
{
	struct store *store = &sched->queue.store;
	int error = lane_reserve(&self->lane, store, count);

	for (size_t done = 0; !error && done < count;) {
		struct listing listing;

		done += lane_append(&self->lane, store, jobs + done, count - done, &listing);
		if (listing.place) {
			sched_list(sched, &self->lane, maker, listing);
		} else if (done == count) {
			run_queue_look_ahead(&sched->queue, &self->lane, !maker);
			if (lane_is_piling_up(&self->lane))
				standby_note_pile_up(sched);
		}
	}
	return error;
}

/* A worker can be ready while jobs are still on show, if it is new or the queue is paused. */
static bool breaks_exact_order(struct sched *sched)
{
	return sched->queue.ordered && run_queue_has_jobs(&sched->queue);
}

static bool overtakes_nothing(struct sched *sched)
{
	return run_queue_length(&sched->queue) == 0 && !breaks_exact_order(sched);
}

/* Where the wake check would wake a worker, the job goes with the wake-up, and saves it the queue's lines. */
static bool wake_with_job(struct sched *sched, struct quay_job job)
{
	if (!permits_call_for_worker(&sched->permits) || idle_has_woken(&sched->idle) ||
	    sched_headcount(sched).pauses || !overtakes_nothing(sched) || machine_can_trap_workers(sched))
		return false;
	note_submitters_cpu(&sched->idle);
	return idle_hand_to_parked(&sched->idle, MAIL_WOKEN_WITH_JOB, job);
}

bool sched_hand_off(struct sched *sched, struct submitter *self, struct quay_job job)
{
	self->handed_off = false;
	if (tail_has_open_listing(lane_tail(&self->lane)))
		return false;
	/* The spinner first: under load there is none, and the ring's head is another core's line. */
	if (!idle_has_spinner(&sched->idle))
		return wake_with_job(sched, job);
	return self->handed_off =
	               overtakes_nothing(sched) && idle_hand_to_spinner(&sched->idle, MAIL_JOB, job);
}

bool sched_hand_to_ready(struct sched *sched, enum mail kind, struct quay_job job)
{
	if (breaks_exact_order(sched))
		return false;
	return idle_hand_to_spinner(&sched->idle, kind, job) ||
	       ((kind == MAIL_JOB || sched_awake_workers(sched) < atom_load(&sched->permits.cpus, relaxed)) &&
	        idle_hand_to_parked(&sched->idle, kind, job));
}

void sched_pause(struct sched *sched)
{
	headcount_change(&sched->headcount, pauses++);
}

void sched_resume(struct sched *sched)
{
	headcount_change(&sched->headcount, pauses--);
	sched_pass_on(sched, HASTE_NONE);
}

void sched_note_busy(struct sched *sched)
{
	struct notices *notices = &sched->notices;
	int reserve = atom_load(&notices->reserve_in_force, relaxed);

	if (unlikely(atom_load(&notices->stalls_unwatched, seq_cst)))
		sched_ring_manager(sched);
	if (reserve && idle_ready_count(&sched->idle) < reserve) {
		struct headcount count = sched_headcount(sched);

		if (count.threads < count.max)
			raise_notice(sched, &notices->reserve_ran_short);
	}
}

void sched_note_try(struct sched *sched)
{
	if (sched->settings->config.reserved_threads == QUAY_AUTO)
		raise_notice(sched, &sched->notices.tried);
}
