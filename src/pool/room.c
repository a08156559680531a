/* Waiting for room in a full pool. */
#include "os/random.h"
#include "pool/submit.h"

/* So many jobs outlast a short nap, unless they are tiny. */
#define DEEP_QUEUE 1024
#define SHORT_NAP QUAY_US(20)
#define LONG_NAP QUAY_US(500)
#define SHORT_SPIN QUAY_US(1)
#define MAX_PAUSES 4

/* A full queue hardly drains faster than this. */
#define JOBS_PER_NANOSECOND 2

/* Takes its turn among the waiters, and then tries. -EDEADLK if it is the last worker that could make room.
 */
static int queue_in_turn(struct quay_pool *pool, struct submitter *self, struct attempt attempt,
                         uint64_t deadline)
{
	struct sched *sched = &pool->sched;
	struct waiters *waiters = &sched->admission.waiters;
	bool insider = worker_inside(sched), ties_up_worker = insider && deadline == QUAY_FOREVER;
	int tied_up = ties_up_worker ? atom_add(&waiters->tied_up, 1, seq_cst) + 1 : 0;

	waiters_join(waiters, &self->account);
	/* A gate that shuts from here on wakes us, and so does a pool that shrinks. */
	bool deadlock = tied_up && tied_up >= sched_unleased_threads(sched);
	if (!deadlock && !gate_is_shut(admission_gate(&sched->admission), insider)) {
		worker_will_block();
		waiters_sleep(&self->account, deadline);
		worker_has_woken();
	}
	if (ties_up_worker)
		atom_sub(&waiters->tied_up, 1, seq_cst);

	int error = attempt.submit(pool, self, attempt.what);
	/* One of the others may have been woken already, and have taken the place. */
	deadlock = deadlock && atom_load(&waiters->tied_up, seq_cst) + 1 >= sched_unleased_threads(sched);
	waiters_leave(waiters, &self->account);
	return error == -EAGAIN && deadlock ? -EDEADLK : error;
}

/* Whether room is likely to come sooner than a sleep would end. */
static bool can_spin_for_room(const struct quay_pool *pool)
{
	return idle_spinners_allowed(&pool->sched.idle);
}

static void let_room_build_up(struct quay_pool *pool, int pause, uint64_t deadline)
{
	uint64_t shortest_drain = pool->settings.config.max_queued / JOBS_PER_NANOSECOND;
	uint64_t now = clock_now(), time_left = deadline - MIN(now, deadline);

	if (shortest_drain >= SHORT_NAP || !can_spin_for_room(pool)) {
		uint64_t longest = MIN(MAX(shortest_drain, SHORT_NAP), LONG_NAP) << pause;

		worker_will_block();
		/* Submitters that were refused together must not come back together. */
		futex_nap(MIN(time_left,
		              longest - random_below(&(uint32_t){ (uint32_t)now }, (uint32_t)longest / 2)));
		worker_has_woken();
		return;
	}
	while (idle_has_woken(&pool->sched.idle) && clock_now() < now + MIN(time_left, SHORT_NAP))
		cpu_relax();
	spin_for(MIN(time_left, SHORT_SPIN + shortest_drain));
}

static int queue_unless_others_wait(struct quay_pool *pool, struct submitter *self, struct attempt attempt)
{
	return waiters_come_first(&pool->sched.admission.waiters) ? -EAGAIN
	                                                          : attempt.submit(pool, self, attempt.what);
}

/*
 * Polls before it joins the waiters, since each of those costs a worker a system call.
 * Behind a deep queue it does so even while others wait, or they would form a convoy that never ends.
 */
static int queue_after_pauses(struct quay_pool *pool, struct submitter *self, struct attempt attempt,
                              uint64_t timeout, uint64_t *deadline)
{
	bool is_deep = pool->settings.config.max_queued >= DEEP_QUEUE;

	self->account.holds_out = is_deep;
	int error = queue_unless_others_wait(pool, self, attempt);

	*deadline = error == -EAGAIN ? deadline_after(timeout) : QUAY_FOREVER;
	for (int pause = 0; error == -EAGAIN && pause < MAX_PAUSES && !deadline_has_passed(*deadline);
	     pause++) {
		if (!is_deep &&
		    (!can_spin_for_room(pool) || waiters_come_first(&pool->sched.admission.waiters)))
			break;
		let_room_build_up(pool, pause, *deadline);
		error = queue_unless_others_wait(pool, self, attempt);
	}
	self->account.holds_out = false;
	return error;
}

int pool_wait_for_room(struct quay_pool *pool, struct submitter *self, struct attempt attempt,
                       uint64_t timeout)
{
	uint64_t deadline;
	int error = timeout ? queue_after_pauses(pool, self, attempt, timeout, &deadline)
	                    : attempt.submit(pool, self, attempt.what);

	if (error == -EAGAIN && timeout) {
		do
			error = queue_in_turn(pool, self, attempt, deadline);
		while (error == -EAGAIN && !deadline_has_passed(deadline));
	}
	return error == -EAGAIN ? -ETIMEDOUT : error;
}
