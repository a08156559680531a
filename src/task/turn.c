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
		turn.job_number = worker_show(worker, task_as_job(task));
	current_turn = &turn;
	if (unlikely(!worker || !turn_will_run(verdict))) {
		task_finish(task, verdict);
		current_turn = turn.outer;
		return;
	}
	turn.task = task;
	record->turn = &turn;
	task_unlock(task, verdict);

	__attribute__((unused)) const int id = worker_id(worker);
	PROBE(task_start, id, task->run, task);
	pthread_cleanup_push(end_run, &turn);
	if (unlikely(record->weight))
		run_timed(task, record->pool->sampler);
	else
		task->run(task);
	PROBE(task_finish, id, task);
	pthread_cleanup_pop(true);
}

/* A task that was cancelled while another had its worker is interrupted now. */
static void resume(struct turn *turn)
{
	struct interrupt *interrupt = worker_interrupt(turn->worker);
	uint32_t state;

	task_lock(turn->task, &state);
	turn->job_number = interrupt_job_number(interrupt);
	task_unlock(turn->task, state);
	if (unlikely(state & STATE_CANCELLED))
		interrupt_send(interrupt, interrupt_job_number(interrupt));
}

void turn_take_nested(struct quay_task *task, struct worker *worker, uint32_t verdict)
{
	struct outer_job outer;

	worker_begin_nested(worker, &outer);
	turn_take(task, worker, verdict);
	worker_end_nested(worker, &outer);
	if (current_turn && current_turn->task)
		resume(current_turn);
}

void turn_settle(struct quay_pool *pool, struct worker *worker, struct outcomes dues)
{
	if (likely(worker)) {
		worker_count_as(worker, dues);
		return;
	}
	admission_complete(&pool->sched.admission, dues.completed);
	admission_cancel(&pool->sched.admission, dues.cancelled);
}
