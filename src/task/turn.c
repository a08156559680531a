#include "task/turn.h"

#include "os/probe.h"
#include "pool/sampler.h"
#include "task/timers.h"

THREAD_LOCAL struct turn *current_turn;

/* Also runs if the task calls pthread_exit(). */
static void end_run(void *arg)
{
	struct turn *turn = arg;
	struct quay_task *task = turn->task;
	uint32_t state;

	turn->task = NULL;
	if (likely(!record_of(task)->period))
		task_send_back(task);
	else if (task_lock(task, &state) && ((state & STATE_CANCELLED) || !timers_repeat(task, state)))
		task_finish(task, state);
	current_turn = turn->outer;
}

static NOINLINE void run_timed(struct quay_task *task, struct sampler *sampler)
{
	struct record *record = record_of(task);
	uint64_t started_at = sampler_note_start(sampler, record->due, record->weight);

	task->run(task);
	sampler_note_finish(sampler, started_at, record->weight);
}

void turn_take(struct quay_task *task, struct worker *worker, uint32_t verdict)
{
	struct record *record = record_of(task);
	struct turn turn = { .group = task->group, .worker = worker, .outer = current_turn };

	if (likely(worker))
		worker_show(worker, task_as_job(task));
	current_turn = &turn;
	if (unlikely(!worker || !turn_will_run(verdict))) {
		task_finish(task, verdict);
		current_turn = turn.outer;
		return;
	}
	turn.task = task;
	turn.job_number = interrupt_job_number(&worker->interrupt);
	record->turn = &turn;
	task_unlock(task, verdict);

	PROBE(task_start, worker->id, task->run, task);
	pthread_cleanup_push(end_run, &turn);
	if (unlikely(record->weight))
		run_timed(task, record->pool->sampler);
	else
		task->run(task);
	PROBE(task_finish, worker->id, task);
	pthread_cleanup_pop(true);
}

void turn_renumber(struct worker *worker)
{
	interrupt_job_ends(&worker->interrupt);
	if (unlikely(interrupt_can_leave_traces(&worker->interrupt))) {
		/* Pairs with the first RMW in interrupt_send(): it sees the last job end, or we see it. */
		full_fence();
		interrupt_clean_up(&worker->interrupt);
	}
	interrupt_job_begins(&worker->interrupt);
}

void turn_pay(struct worker *worker, struct dues dues)
{
	own_counter_add(&worker->tally->completed, dues.completed);
	if (unlikely(dues.cancelled))
		own_counter_add(&worker->tally->cancelled, dues.cancelled);
}

void turn_settle(struct quay_pool *pool, struct worker *worker, struct dues dues)
{
	if (unlikely(!worker)) {
		admission_complete(&pool->sched.admission, dues.completed);
		admission_cancel(&pool->sched.admission, dues.cancelled);
		return;
	}
	if (dues.completed) {
		dues.completed--;
	} else if (dues.cancelled) {
		dues.cancelled--;
		worker_count_as_cancelled(worker);
	} else {
		worker->outcome = NULL;
	}
	turn_pay(worker, dues);
}
