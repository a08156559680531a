/* Running a task inside a job that waits for it. To the scheduler it is a job like any other. */
#include "task/turn.h"

static THREAD_LOCAL unsigned nesting;

/* A brisk worker keeps its jobs to itself, which suits tiny ones and not the forks of a recursion. */
static void share_jobs(struct worker *worker)
{
	sprint_end(&worker->taker.sprint);
	seats_doubt(&worker->sched->seats, worker->id);
	/* Pairs with the fences in sched_list() and event_arm(), whose callers may have relied on us. */
	full_fence();
	admission_report_room(&worker->sched->admission);
	sched_pass_on(worker->sched);
}

static bool hides_jobs(const struct worker *worker)
{
	return seat_is_brisk(&worker->sched->seats, &worker->seat) ||
	       sprint_snapshot(&worker->taker.sprint).batch;
}

/* A worker that is deep in a recursion earns its seat, so that the pool does not grow to meet it. */
static void count_towards_seat(struct worker *worker)
{
	struct seats *seats = &worker->sched->seats;

	seat_count_job(&worker->seat);
	if (likely(!seat_review_is_due(seats, &worker->seat)))
		return;
	seat_review(seats, &worker->seat);
	share_jobs(worker);
}

static bool was_interrupted(const struct worker *worker, uint64_t job_number)
{
	return atom_load(&worker->interrupt.target, seq_cst) == job_number;
}

/* True if the task was cancelled while another had its worker. */
static bool take_new_number(struct turn *turn)
{
	uint32_t state;

	task_lock(turn->task, &state);
	turn->job_number = interrupt_job_number(&turn->worker->interrupt);
	task_unlock(turn->task, state);
	return state & STATE_CANCELLED;
}

void turn_take_nested(struct quay_task *task, struct worker *worker, uint32_t verdict)
{
	struct quay_job outer_job = slot_read(&worker->job);
	uint64_t outer_number = interrupt_job_number(&worker->interrupt);

	if (nesting++ == 0 && hides_jobs(worker))
		share_jobs(worker);
	turn_renumber(worker);

	bool interrupted = was_interrupted(worker, outer_number);
	turn_take(task, worker, verdict);
	count_towards_seat(worker);

	worker_show(worker, outer_job);
	turn_renumber(worker);
	interrupted |= was_interrupted(worker, outer_number);
	if (current_turn && current_turn->task)
		interrupted |= take_new_number(current_turn);
	if (unlikely(interrupted))
		interrupt_send(&worker->interrupt, interrupt_job_number(&worker->interrupt));
	/* A stale tick makes a review due, at which the loop of a sprint that we ended stops. */
	if (--nesting == 0)
		worker->seat.tick--;
}
