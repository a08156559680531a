#include "sched/seats.h"

#include "os/clock.h"
#include "os/thread.h"

#include <sys/param.h>

/* How long a worker must run without sleeping. The most is far above the two ticks that a lost bet costs. */
#define MIN_PROBATION QUAY_US(20)
#define MAX_PROBATION QUAY_MS(16)
#define PROBATION_GROWTH 4
#define PROBATION_HALF_LIFE QUAY_MS(50)

/* No verdict rests on fewer jobs. */
#define MIN_JOBS 2u

/* A review costs about 300 ns; with a seat, the manager's tick usually brings it on first. */
#define SEATED_STRIDE 4096u
#define BRISK_STRIDE 65536u

/* On probation a worker guesses from its pace when that will end, but a few jobs are little to go by. */
#define MAX_STRIDE_GROWTH 16u

/* A review is also when a worker lets others have its CPU, and without seats no tick brings one on. */
#define MAX_REVIEW_GAP QUAY_US(100)

/* Below this a job costs less than the cache misses of two workers claiming from one batch. */
#define TINY_JOB_TIME 250

#define WORK_WORTH_A_WAKE_UP QUAY_US(40)

/* A streak survives a submitter's system call, but not a trickle: each job earns a little waiting. */
#define MIN_PATIENCE QUAY_US(2)
#define MAX_PATIENCE QUAY_US(20)
#define PATIENCE_PER_JOB QUAY_US(1)

void seats_init(struct seats *seats, struct event *bell)
{
	seats->bell = bell;
	atomic_init(&seats->count, 1);
	atomic_init(&seats->tick, -STEPS_BEFORE_WRAP);
}

void seats_set_up(struct seats *seats, int count, int cpus_in_turn, bool allow_sprints)
{
	atom_store(&seats->allow_sprints, allow_sprints, relaxed);
	atom_store(&seats->count, count, relaxed);
	atom_store(&seats->cpus_in_turn, cpus_in_turn, relaxed);
}

static uint64_t probation(const struct seats *seats, uint64_t now)
{
	uint64_t raised_at = atom_load(&seats->probation_raised_at, relaxed);
	uint64_t halvings = (now - MIN(raised_at, now)) / PROBATION_HALF_LIFE;
	uint64_t left = atom_load(&seats->probation, relaxed) >> MIN(halvings, 63);

	return MAX(left, MIN_PROBATION);
}

bool seats_have_lost_lately(const struct seats *seats)
{
	return atom_load(&seats->probation, relaxed) && probation(seats, clock_now()) > MIN_PROBATION;
}

void seats_raise_probation(struct seats *seats, uint64_t now)
{
	uint64_t raised = probation(seats, now) * PROBATION_GROWTH;

	atom_store(&seats->probation, MIN(raised, MAX_PROBATION), relaxed);
	atom_store(&seats->probation_raised_at, now, relaxed);
}

void seats_doubt(struct seats *seats, int id)
{
	bitmap_remove(&seats->holders.brisk, id);
}

void seats_evict(struct seats *seats, int id)
{
	bitmap_remove(&seats->holders.seated, id);
}

void seats_tick(struct seats *seats)
{
	atom_add(&seats->tick, 1, relaxed);
}

static bool seats_are_in_use(const struct seats *seats)
{
	return bitmap_next(&seats->holders.seated, NULL, 0) >= 0 || seats_have_brisk(seats);
}

bool seats_need_watching(struct seats *seats)
{
	if (!seats_are_in_use(seats)) {
		if (seats_are_watched(seats))
			atom_store(&seats->watched, false, seq_cst);
		/* Pairs with open_bet(): either we see its bit, or it sees that we are not watching. */
		if (!seats_are_in_use(seats))
			return false;
	}
	if (!seats_are_watched(seats))
		atom_store(&seats->watched, true, seq_cst);
	return true;
}

static void open_bet(struct seats *seats, struct bitmap *bets, int id)
{
	bitmap_add(bets, id);
	if (!seats_are_watched(seats))
		event_signal(seats->bell);
}

static bool shares_cpu_with_seated(const struct seats *seats, int id)
{
	int cpus = atom_load(&seats->cpus_in_turn, relaxed);

	if (cpus)
		bitmap_for_each (other, &seats->holders.seated, NULL)
			if (other != id && other % cpus == id % cpus)
				return true;
	return false;
}

static bool take_seat(struct seats *seats, int id)
{
	if (seats_are_full(seats) || shares_cpu_with_seated(seats, id))
		return false;
	open_bet(seats, &seats->holders.seated, id);

	/* Two who sit down at once may both get up again, and try later. */
	return bitmap_count(&seats->holders.seated) <= atom_load(&seats->count, relaxed) &&
	       !shares_cpu_with_seated(seats, id);
}

static void review_after(struct seat *seat, uint64_t jobs)
{
	seat->countdown = seat->stride = (uint32_t)MIN(MAX(jobs, MIN_JOBS), BRISK_STRIDE);
}

static void open_window(struct seat *seat, uint64_t now, long sleeps)
{
	*seat = (struct seat){ .id = seat->id, .tick = seat->tick, .since = now, .sleeps = sleeps };
	review_after(seat, MIN_JOBS);
}

void seat_init(struct seat *seat, const struct seats *seats, int id)
{
	seat->id = id;
	seat->tick = atom_load(&seats->tick, relaxed);
	open_window(seat, 0, 0);
}

static void get_up(struct seats *seats, int id)
{
	seats_doubt(seats, id);
	seats_evict(seats, id);
}

void seat_leave(struct seats *seats, struct seat *seat)
{
	get_up(seats, seat->id);
	seat_init(seat, seats, seat->id);
}

static uint64_t jobs_in_window(const struct seat *seat)
{
	return seat->jobs + seat->stride - seat->countdown;
}

uint64_t seat_patience(const struct seats *seats, const struct seat *seat)
{
	uint64_t earned = (seat_is_taken(seats, seat) ? MAX_PATIENCE : MIN_PATIENCE) +
	                  jobs_in_window(seat) * PATIENCE_PER_JOB;

	return MIN(earned - MIN(seat->waited, earned), MAX_PATIENCE);
}

bool seat_is_swamped(const struct seats *seats, const struct seat *seat, uint32_t listings)
{
	uint64_t work = (uint64_t)listings * BATCH_JOBS * seat->job_time;

	return work > WORK_WORTH_A_WAKE_UP && seat_is_brisk(seats, seat) &&
	       work > WORK_WORTH_A_WAKE_UP * (uint64_t)bitmap_count(&seats->holders.brisk);
}

static uint64_t mean_job_time(const struct seat *seat, uint64_t now)
{
	uint64_t elapsed = now - seat->since;
	uint64_t overall = (elapsed - MIN(seat->waited, elapsed)) / seat->jobs;

	return seat->contested_jobs < MIN_JOBS ? overall
	                                       : MIN(overall, seat->contested_time / seat->contested_jobs);
}

static void give_verdict(struct seats *seats, struct seat *seat, bool seated, uint64_t now)
{
	long sleeps = thread_sleep_count();
	uint64_t job_time = mean_job_time(seat, now);
	bool slept = sleeps != seat->sleeps;
	bool has_jobs_to_share = seat->feeds_itself;

	open_window(seat, now, sleeps);
	seat->job_time = job_time;
	if (slept && seated)
		seats_raise_probation(seats, now);
	if (slept || job_time > SEAT_TICK || !(seated || take_seat(seats, seat->id))) {
		get_up(seats, seat->id);
		return;
	}

	bool brisk = job_time < TINY_JOB_TIME && (!has_jobs_to_share || seats_are_full(seats));
	if (brisk)
		open_bet(seats, &seats->holders.brisk, seat->id);
	else
		seats_doubt(seats, seat->id);
	review_after(seat, brisk ? BRISK_STRIDE : SEATED_STRIDE);
}

void seat_review(struct seats *seats, struct seat *seat)
{
	bool seated = seat_is_taken(seats, seat);
	uint64_t now = clock_now();

	seat->tick = atom_load(&seats->tick, relaxed);
	seat->jobs = jobs_in_window(seat);
	if (!seat->since) {
		open_window(seat, now, thread_sleep_count());
		return;
	}

	uint64_t elapsed = now - seat->since + 1, needed = seated ? MIN_PROBATION : probation(seats, now);
	uint64_t until_next = MIN(needed - MIN(elapsed, needed), MAX_REVIEW_GAP);
	if (seat->jobs < MIN_JOBS || elapsed < needed)
		review_after(seat, MIN(seat->jobs * until_next / elapsed, seat->jobs * MAX_STRIDE_GROWTH));
	else
		give_verdict(seats, seat, seated, now);
}
