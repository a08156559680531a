/* Running a task inside a job that waits for it. To the scheduler it is a job like any other. */
#include "task/turn.h"

static THREAD_LOCAL unsigned nesting;

/* A sprint hides its batch, which is safe only while its jobs are tiny, or stand still when they are not. */
static void give_up_sprint(struct worker *worker)
{
	if (likely(!sprint_snapshot(&worker->taker.sprint).batch))
		return;
	sprint_end(&worker->taker.sprint);
	sched_pass_on(worker->sched);
}

/* A worker that is deep in a recursion earns its seat, so that the pool does not grow to meet it. */
static void count_towards_seat(struct worker *worker)
{
	struct seats *seats = &worker->sched->seats;

	seat_count_job(&worker->seat);
	if (likely(!seat_review_is_due(seats, &worker->seat)))
		return;
	/* However short its tasks, those that it has queued are worth sharing. */
	seat_note_own_jobs(&worker->seat, BATCH_JOBS);
	seat_review(seats, &worker->seat);
	sched_pass_on(worker->sched);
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

	if (nesting++ == 0)
		give_up_sprint(worker);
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
