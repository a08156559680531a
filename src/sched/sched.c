#include "sched/sched.h"

#include "os/clock.h"

/* Only a worker that is frozen between two jobs takes longer. */
#define SPRINT_PATIENCE QUAY_MS(100)

int sched_init(struct sched *sched, const struct settings *settings, struct quay_job fill_vacancy)
{
	const struct quay_config *config = &settings->config;
	struct run_queue_sizes sizes = { config->queue_capacity, config->max_queued, config->max_threads };

	sched->settings = settings;
	sched->fill_vacancy = fill_vacancy;
	admission_init(&sched->admission, &sched->bell);
	idle_init(&sched->idle, settings->has_cpu_to_spin_on ? config->idle : QUAY_IDLE_PARK,
	          config->spin_threads);
	seats_init(&sched->seats, &sched->bell);

	int error = run_queue_init(&sched->queue, sizes, &sched->seats.holders, &sched->bell);
	if (error)
		return error;
	return submitters_init(&sched->submitters, &sched->queue, &sched->admission,
	                       run_queue_max_submitters(&sched->queue, config->max_queued));
}

void sched_destroy(struct sched *sched)
{
	submitters_destroy(&sched->submitters);
	roster_destroy(&sched->roster);
	run_queue_destroy(&sched->queue);
	idle_destroy(&sched->idle);
	admission_destroy(&sched->admission);
}

void sched_resize(struct sched *sched, int max_threads, int leased_threads)
{
	atom_store(&sched->limits.leased_threads, leased_threads, seq_cst);
	headcount_change(&sched->headcount, max = (uint16_t)max_threads);
	admission_set_bound(&sched->admission, (uint32_t)sched->settings->config.max_queued +
	                                               (uint32_t)(max_threads - leased_threads));
	sched_ring_manager(sched);
}

static void ask_for_thread(struct sched *sched)
{
	struct headcount count = sched_headcount(sched);

	/* At the limit, the next worker to finish a job looks; and one that leaves rings the bell. */
	if (count.threads < headcount_limit(count))
		sched_ring_manager(sched);
}

static bool ring_is_covered(const struct sched *sched)
{
	return seats_cover(&sched->seats, run_queue_length(&sched->queue));
}

bool sched_wake_for_jobs(struct sched *sched)
{
	if (seats_are_full(&sched->seats) || sched_headcount(sched).pauses)
		return true;
	if (ring_is_covered(sched) && !run_queue_has_held_jobs(&sched->queue))
		return true;
	return idle_alert_searcher(&sched->idle) || idle_wake_parked(&sched->idle);
}

void sched_pass_on(struct sched *sched)
{
	if (!sched_wake_for_jobs(sched))
		ask_for_thread(sched);
}

/* One helper at a time, until it has a seat: many at once would only gather around the same batches. */
static bool helper_is_on_trial(const struct sched *sched)
{
	int id = idle_newcomer(&sched->idle);

	return id >= 0 && !bitmap_has(&sched->seats.holders.seated, id);
}

bool sched_brisk_can_cope(const struct sched *sched)
{
	return seats_have_brisk(&sched->seats) && (ring_is_covered(sched) || helper_is_on_trial(sched));
}

void sched_call_for_help(struct sched *sched)
{
	if (!seats_are_full(&sched->seats) && !helper_is_on_trial(sched) &&
	    !idle_alert_searcher(&sched->idle))
		idle_wake_parked(&sched->idle);
}

/* Lists, and runs a wake check that need not look for the jobs. */
static void sched_list(struct sched *sched, struct lane *lane, struct taker *maker, struct listing listing)
{
	bool on_ring = run_queue_list(&sched->queue, lane, maker, listing);

	/* Pairs with the fence in become_ready(): either the worker sees this job, or we see that it is
	 * ready. */
	fence_after_rmw();
	if (!on_ring && bitmap_has(&sched->seats.holders.brisk, maker->id))
		return;
	if (idle_alert_searcher(&sched->idle) || seats_are_full(&sched->seats))
		return;
	if (on_ring && sched_brisk_can_cope(sched))
		return;
	if (!idle_wake_parked(&sched->idle))
		ask_for_thread(sched);
}

int sched_enqueue(struct sched *sched, struct submitter *self, struct taker *maker,
                  const struct quay_job *jobs, size_t count)
{
	struct store *store = &sched->queue.store;
	int error = lane_reserve(&self->lane, store, count);

	for (size_t done = 0; !error && done < count;) {
		struct listing listing;

		done += lane_append(&self->lane, store, jobs + done, count - done, &listing);
		if (listing.place)
			sched_list(sched, &self->lane, maker, listing);
		else if (done == count)
			run_queue_look_ahead(&sched->queue, &self->lane, !maker);
	}
	return error;
}

/* A worker can be ready while jobs are still on show, if it is new or the queue is paused. */
static bool breaks_exact_order(struct sched *sched)
{
	return sched->queue.ordered &&
	       (run_queue_length(&sched->queue) || run_queue_has_held_jobs(&sched->queue));
}

bool sched_hand_off(struct sched *sched, struct submitter *self, struct quay_job job)
{
	/* The spinner first: under load there is none, and the ring's head is another core's line. */
	self->handed_off = !tail_has_open_listing(lane_tail(&self->lane)) && idle_has_spinner(&sched->idle) &&
	                   run_queue_length(&sched->queue) == 0 && !breaks_exact_order(sched) &&
	                   idle_hand_to_spinner(&sched->idle, MAIL_JOB, job);
	return self->handed_off;
}

bool sched_hand_to_ready(struct sched *sched, enum mail kind, struct quay_job job)
{
	if (breaks_exact_order(sched))
		return false;
	return idle_hand_to_spinner(&sched->idle, kind, job) || idle_hand_to_parked(&sched->idle, kind, job);
}

void sched_pause(struct sched *sched)
{
	headcount_change(&sched->headcount, pauses++);
}

void sched_resume(struct sched *sched)
{
	headcount_change(&sched->headcount, pauses--);
	sched_pass_on(sched);
}

void sched_await_sprints(struct sched *sched)
{
	uint64_t deadline = deadline_after(SPRINT_PATIENCE);

	while (run_queue_has_sprints(&sched->queue) && !deadline_has_passed(deadline))
		futex_nap(SEAT_TICK);
}

static void raise_notice(struct sched *sched, atomic_bool *notice)
{
	if (atom_load(notice, seq_cst))
		return;
	atom_store(notice, true, seq_cst);
	sched_ring_manager(sched);
}

void sched_note_busy(struct sched *sched)
{
	struct notices *notices = &sched->notices;
	int reserve = atom_load(&notices->reserve_in_force, relaxed);

	if (unlikely(atom_load(&notices->stalls_unwatched, seq_cst)))
		sched_ring_manager(sched);
	if (reserve && idle_parked_count(&sched->idle) + idle_has_spinner(&sched->idle) < reserve) {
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
