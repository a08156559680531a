#include "sched/standby.h"

#include "sched/internal.h"

/* The calm is the time since a standby last had to start. A nap lasts 1/128 of it, within these bounds. */
#define CALM_PER_NAP 128
#define MIN_NAP QUAY_US(50)
#define MAX_NAP QUAY_MS(1)

/* On a busy CPU, each look holds up a worker for some 15 us. So after a long calm the standby dozes there,
 * and submitters wake it if their jobs pile up. */
#define CALM_BEFORE_DOZE QUAY_MS(50)
#define DOZE QUAY_MS(16)

/* Just long enough to leave the CPU. A worker with empty jobs gets through a few batches meanwhile. */
#define PROBE_NAP QUAY_US(15)

/* A nap that ends no later than this is on time. On a busy CPU it takes milliseconds. */
#define WAKE_UP_TIME QUAY_US(100)

/* To wake the standby costs a submitter microseconds, so it stays on duty for a few naps after a call. */
#define NAPS_WITHOUT_CALL 4

/* After so long off duty, it knows nothing of the load. */
#define MEMORY_TIME QUAY_MS(10)

/* About the kernel's. Once jobs have waited so long, the pool takes its share of CPUs that others fill. */
#define TIME_SLICE QUAY_MS(2)

/* After a count that starts nobody, the next waits for 64 times its cost, or an eighth of the calm if less.
 */
#define REST_PER_COUNT 64
#define CALM_PER_REST 8
#define MAX_REST QUAY_MS(8)

/* Once a few workers in quick succession have blocked as soon as they started, most more start on trust. */
#define MIN_STREAK 4
#define MAX_STREAK_GAP QUAY_US(300)
#define STARTS_PER_COUNT 8

/* How the standby came to be on its CPU. */
enum arrival {
	STAYED,  /* it has not left since it parked, or its nap was over too soon to leave */
	WOKEN,   /* by a call, while it was off duty */
	LATE,    /* from a nap */
	ON_TIME, /* from a nap */
	PROBED,  /* the same, and it took that nap to find out */
};

enum verdict {
	NO_JOBS,
	NO_NEED,
	NEW_BACKLOG, /* as PROBE, for jobs that may well be gone by then */
	PROBE,       /* look again after a moment off the CPU */
	START,
};

static uint64_t time_since(const _Atomic uint64_t *then, uint64_t now)
{
	uint64_t time = atom_load(then, relaxed);

	return now - MIN(time, now);
}

/* Whether a pinned worker would have to share its CPU with a holder. */
static bool cpu_is_taken(const struct sched *sched, int id)
{
	int cpus = machine_cpu_count(&sched->machine);

	bitmap_for_each (holder, &sched->permits.holders)
		if (holder % cpus == id % cpus)
			return true;
	return false;
}

/* A pinned standby sees only its own CPU, so it passes its duty to a worker on one that has no holder. */
static bool pass_to_better_cpu(struct worker *self)
{
	struct sched *sched = self->sched;

	if (sched->settings->config.pin_threads && cpu_is_taken(sched, self->id))
		bitmap_for_each (id, &sched->idle.parked)
			if (!cpu_is_taken(sched, id) && idle_make_standby(&sched->idle, id))
				return true;
	return false;
}

static bool start_on_trust(struct sched *sched, uint64_t now)
{
	struct standby *standby = &sched->standby;
	int streak = time_since(&standby->calm_since, now) > MAX_STREAK_GAP
	                     ? 0
	                     : atom_load(&standby->streak, relaxed);
	bool trusts = streak >= MIN_STREAK && streak % STARTS_PER_COUNT;

	atom_store(&standby->streak, streak + trusts, relaxed);
	if (trusts)
		load_retake_any(sched);
	return trusts;
}

static enum verdict count(struct worker *self, uint64_t now, enum arrival arrival)
{
	struct standby *standby = &self->sched->standby;
	enum load_verdict load = load_count(self, arrival >= ON_TIME, now);

	if (load == LOAD_HAD_SLEEPER)
		atom_add(&standby->streak, 1, relaxed);
	if (load == LOAD_HAD_SLEEPER || load == LOAD_HAS_ROOM)
		return START;
	/* Our own wake-up may have kept a holder from going to sleep. */
	if (arrival <= WOKEN && load != LOAD_HAS_SPARE)
		return PROBE;
	if (load == LOAD_HAS_ROOM_ELSEWHERE && time_since(&standby->backlog_since, now) >= TIME_SLICE &&
	    thread_leave_cpu(&self->sched->machine.home))
		return PROBE;

	uint64_t rest = (clock_now() - now) * REST_PER_COUNT;
	uint64_t most =
	        load == LOAD_HAS_SPARE ? MAX_REST : time_since(&standby->calm_since, now) / CALM_PER_REST;
	atom_store(&standby->next_count, now + MIN(rest, MIN(most, MAX_REST)), relaxed);
	atom_store(&standby->streak, 0, relaxed);
	return NO_NEED;
}

/* Whether no worker has taken an urgent item since the last look that found one. */
static bool urgent_is_neglected(struct sched *sched)
{
	if (likely(!urgent_is_within_reach(sched, NULL)))
		return false;

	uint64_t taken = atom_load(&sched->urgent.taken, relaxed) + 1;
	return atom_swap(&sched->standby.urgent_taken, taken, relaxed) == taken;
}

static enum verdict look(struct worker *self, uint64_t now, enum arrival arrival)
{
	struct sched *sched = self->sched;
	struct standby *standby = &sched->standby;
	bool cpu_was_left = atom_swap(&standby->cpu_was_left, false, relaxed);

	if (!sched_has_jobs(sched)) {
		standby_note_idle(standby);
		return NO_JOBS;
	}
	if (permits_call_for_worker(&sched->permits) || urgent_is_neglected(sched))
		return START;
	if (run_queue_is_kept_up(&sched->queue, now)) {
		standby_note_idle(standby);
		return NO_NEED;
	}
	if (!load_may_start(sched, now) || pass_to_better_cpu(self))
		return NO_NEED;
	if (!atom_load(&standby->backlog_since, relaxed)) {
		atom_store(&standby->backlog_since, now, relaxed);
		atom_store(&standby->next_count, 0, relaxed);
		load_note_new_backlog(sched);
		if (!cpu_was_left)
			return arrival != STAYED && load_only_holder_seems_asleep(sched, now) ? START
			                                                                      : NEW_BACKLOG;
	}
	if (start_on_trust(sched, now))
		return START;
	if (cpu_was_left || arrival == PROBED)
		return count(self, now, arrival);
	if (now < atom_load(&standby->next_count, relaxed))
		return arrival == ON_TIME && !machine_is_capped(sched) ? PROBE : NO_NEED;
	if (arrival == ON_TIME || time_since(&standby->backlog_since, now) >= TIME_SLICE)
		return count(self, now, arrival);
	return PROBE;
}

/* ---- Between looks ---- */

void standby_stop_preempting(struct worker *self)
{
	if (!self->is_batch && (self->is_batch = thread_set_batch(true))) {
		self->timer_slack = thread_timer_slack();
		thread_set_timer_slack(1);
	}
}

void standby_end(struct worker *self)
{
	if (likely(!self->is_batch))
		return;
	self->is_batch = false;
	thread_set_batch(false);
	thread_set_timer_slack(self->timer_slack);
}

void standby_note_pile_up(struct sched *sched)
{
	atomic_bool *is_dozing = &sched->standby.is_dozing;

	/* A worker that is still waking up would call the standby before its first job, or may be stuck. */
	if ((unlikely(atom_load(is_dozing, relaxed)) && atom_swap(is_dozing, false, relaxed)) ||
	    (idle_has_woken(&sched->idle) && !idle_standby_is_called(&sched->idle)))
		idle_call_standby(&sched->idle, HASTE_NOW);
}

static uint64_t nap_time(const struct standby *standby, enum verdict verdict, enum arrival arrival,
                         uint64_t now)
{
	uint64_t calm = time_since(&standby->calm_since, now),
	         next_count = atom_load(&standby->next_count, relaxed);

	if (arrival == LATE && calm > CALM_BEFORE_DOZE && (verdict == NO_JOBS || verdict == NEW_BACKLOG))
		return DOZE;
	if (verdict == NEW_BACKLOG || verdict == PROBE)
		return PROBE_NAP;

	uint64_t time = MAX(calm / CALM_PER_NAP, next_count - MIN(now, next_count));
	return MAX(MIN_NAP, MIN(time, MAX_NAP));
}

static enum arrival nap(struct worker *self, uint64_t time)
{
	struct standby *standby = &self->sched->standby;

	standby_stop_preempting(self);
	if (time == DOZE)
		atom_store(&standby->is_dozing, true, relaxed);

	long sleeps = time == PROBE_NAP ? thread_sleep_count() : 0;
	uint64_t deadline = deadline_after(time);
	mailbox_nap(self->mailbox, deadline);

	if (time == DOZE)
		atom_store(&standby->is_dozing, false, relaxed);
	if (clock_now() > deadline + WAKE_UP_TIME)
		return LATE;
	return time != PROBE_NAP ? ON_TIME : thread_sleep_count() != sleeps ? PROBED : STAYED;
}

bool standby_watch(struct worker *self, bool has_slept)
{
	struct sched *sched = self->sched;
	struct standby *standby = &sched->standby;
	enum arrival arrival = has_slept ? WOKEN : STAYED;

	for (int looks = 1, naps_left = 0; mail_is_on_duty(mailbox_state(self->mailbox)); looks++) {
		bool was_called = mailbox_answer_call(self->mailbox);
		uint64_t now = clock_now();
		bool was_away =
		        now > atom_swap(&standby->last_look, now, relaxed) + MEMORY_TIME && looks == 1;
		enum verdict verdict = look(self, now, arrival);

		if (verdict == START || was_away)
			atom_store(&standby->calm_since, now, relaxed);
		if (verdict == START)
			return true;
		naps_left = was_called || verdict != NO_JOBS ? NAPS_WITHOUT_CALL : naps_left - 1;

		/* Another is the standby now. Look at most twice, and then repeat the wake check, since we
		 * may have answered a call that was meant for it. */
		if (idle_standby(&sched->idle) != self->mailbox && (verdict < NEW_BACKLOG || looks > 1)) {
			standby_end(self);
			if (mailbox_go_off_duty(self->mailbox))
				sched_pass_on(sched, HASTE_NONE);
		} else if (naps_left <= 0) {
			mailbox_go_off_duty(self->mailbox);
		} else {
			machine_remind(sched, now);
			/* Behind a busy submitter, it would not see a holder's CPU fall free. */
			if (arrival == LATE && permits_free(&sched->permits) > 0)
				worker_leave_submitters_cpu(self);
			arrival = nap(self, nap_time(standby, verdict, arrival, now));
		}
	}
	return false;
}
