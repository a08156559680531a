#include "task/strand.h"

#include "os/memory.h"
#include "pool/submit.h"

#include <stdlib.h>

struct quay_strand {
	/* The submitters' line. */
	CACHE_ALIGNED struct inbox inbox;
	_Atomic uint32_t retained;
	struct quay_pool *pool;
	uint64_t pool_serial;
	unsigned fork_generation;

	_Alignas(CACHE_PAIR / 2) struct latch latch;
	_Atomic uint32_t released;
	struct link line;
	struct outcomes dues;
	bool is_running;
	bool job_is_parked; /* it came while a waiter ran a task, and is that waiter's to queue again */
	bool is_destroyed;  /* its job is to free it */
};

/* A worker's stay on a strand. */
struct visit {
	struct quay_strand *strand;
	struct worker *worker;
	struct outcomes dues;
};

int quay_strand_create(struct quay_pool *pool, struct quay_strand **strand)
{
	if (!strand)
		return -EINVAL;
	*strand = NULL;

	int error = pool_check(pool);
	if (error || !(*strand = memory_alloc_aligned(sizeof(**strand))))
		return error ? error : -ENOMEM;
	(*strand)->pool = pool;
	(*strand)->pool_serial = pool->sched.submitters.serial;
	(*strand)->fork_generation = pool->fork_generation;
	list_init(&(*strand)->line);
	return 0;
}

int quay_strand_destroy(struct quay_strand *strand)
{
	if (!strand)
		return 0;
	if (strand->fork_generation != fork_generation())
		return -ECHILD;

	uint32_t released = atom_load(&strand->released, acquire);
	if (atom_load(&strand->retained, relaxed) != released)
		return -EBUSY;

	latch_lock(&strand->latch);
	bool has_job = strand->is_destroyed = inbox_is_flagged(&strand->inbox);
	latch_unlock(&strand->latch);
	if (!has_job)
		free(strand);
	return 0;
}

bool strand_belongs_to(const struct quay_strand *strand, const struct quay_pool *pool)
{
	return strand->pool_serial == pool->sched.submitters.serial;
}

void strand_retain(struct quay_strand *strand)
{
	atom_add(&strand->retained, 1, relaxed);
}

void strand_release(struct quay_strand *strand)
{
	atom_add(&strand->released, 1, release);
}

bool strand_push(struct quay_strand *strand, struct quay_task *task)
{
	return !inbox_push(&strand->inbox, &record_of(task)->in_line, true);
}

/* With the latch. */
static bool has_tasks(struct quay_strand *strand)
{
	if (list_is_empty(&strand->line))
		inbox_gather(&strand->inbox, &strand->line);
	return !list_is_empty(&strand->line);
}

static struct quay_task *take_next(struct quay_strand *strand)
{
	return has_tasks(strand) ? task_in_line(list_take(&strand->line)) : NULL;
}

bool strand_withdraw(struct quay_strand *strand, struct quay_task *task)
{
	struct link *link = &record_of(task)->in_line;

	latch_lock(&strand->latch);
	inbox_gather(&strand->inbox, &strand->line);

	bool is_in_line = link_is_listed(link);
	if (is_in_line) {
		list_remove(link);
		strand->dues.cancelled++;
	}
	latch_unlock(&strand->latch);
	return is_in_line;
}

/* NULL if there is no memory for the calling worker to queue a job. */
static struct submitter *prepare_to_queue(struct quay_pool *pool)
{
	int error;
	struct submitter *self = pool_submitter(pool, &error);

	return self && pool_prepare_send(&pool->sched, self) == 0 ? self : NULL;
}

static void queue_again(struct quay_strand *strand, struct worker *worker)
{
	struct quay_pool *pool = strand->pool;
	struct submitter *self;

	for (unsigned steps = 0; !(self = prepare_to_queue(pool));)
		back_off(&steps);
	pool_send(&pool->sched, self, worker, (struct quay_job){ strand_job, strand });
}

/* Unlocks the latch. */
static void end_visit(struct visit *visit)
{
	struct quay_strand *strand = visit->strand;
	struct quay_pool *pool = strand->pool;
	bool is_idle;

	strand->is_running = false;
	visit->dues.completed += strand->dues.completed;
	visit->dues.cancelled += strand->dues.cancelled;
	strand->dues = (struct outcomes){ 0 };
	while ((is_idle = !has_tasks(strand)) && !inbox_lower_flag(&strand->inbox))
		;

	bool frees = is_idle && strand->is_destroyed;
	latch_unlock(&strand->latch);
	if (frees)
		free(strand);
	else if (!is_idle)
		queue_again(strand, visit->worker);
	turn_settle(pool, visit->worker, visit->dues);
}

static void end_visit_at_thread_exit(void *arg)
{
	struct visit *visit = arg;

	latch_lock(&visit->strand->latch);
	end_visit(visit);
}

static bool may_stay(const struct visit *visit, unsigned tasks_run)
{
	return !visit->worker || worker_may_run_more(visit->worker, tasks_run) ||
	       !prepare_to_queue(visit->strand->pool);
}

/* To the pool, each task of a visit is a job of its own. */
static void begin_next_job(struct visit *visit)
{
	if (!visit->worker)
		return;
	worker_begin_next(visit->worker, visit->dues);
	visit->dues = (struct outcomes){ 0 };
}

/* Entered and left with the latch. */
static NOINLINE void run_tasks(struct visit *visit)
{
	struct quay_strand *strand = visit->strand;
	bool stays = true;

	for (unsigned count = 0; stays; count++) {
		struct quay_task *task = take_next(strand);
		uint32_t state;

		if (!task)
			return;
		latch_unlock(&strand->latch);
		if (count)
			begin_next_job(visit);
		task_lock(task, &state);
		state = turn_judge(task, visit->worker, state);
		dues_add(&visit->dues, turn_will_run(state));
		turn_take(task, visit->worker, state);
		stays = may_stay(visit, count + 1);
		latch_lock(&strand->latch);
	}
}

void strand_serve(struct quay_strand *strand, struct worker *worker)
{
	struct visit visit = { .strand = strand, .worker = worker };
	struct quay_pool *pool = strand->pool;

	latch_lock(&strand->latch);
	if (unlikely(strand->is_running)) {
		strand->job_is_parked = true;
		latch_unlock(&strand->latch);
		turn_settle(pool, worker, visit.dues);
		return;
	}
	strand->is_running = true;
	pthread_cleanup_push(end_visit_at_thread_exit, &visit);
	run_tasks(&visit);
	pthread_cleanup_pop(false);
	end_visit(&visit);
}

void strand_job(void *strand)
{
	strand_serve(strand, current_worker);
}

struct quay_task *strand_borrow(struct quay_strand *strand, const struct quay_task *task,
                                const struct quay_group *group)
{
	latch_lock(&strand->latch);

	struct quay_task *next =
	        !strand->is_running && has_tasks(strand) ? task_in_line(strand->line.next) : NULL;
	if (next && (next == task || (group && next->group == group))) {
		list_take(&strand->line);
		strand->is_running = true;
	} else {
		next = NULL;
	}
	latch_unlock(&strand->latch);
	return next;
}

static void give_back_borrowed(void *arg)
{
	struct visit *visit = arg;
	struct quay_strand *strand = visit->strand;

	latch_lock(&strand->latch);
	bool job_is_parked = strand->job_is_parked;
	strand->is_running = strand->job_is_parked = false;
	dues_add(&strand->dues, visit->dues.completed);
	latch_unlock(&strand->latch);
	if (job_is_parked)
		queue_again(strand, visit->worker);
}

void strand_run_borrowed(struct quay_task *task, struct worker *worker)
{
	struct visit visit = { .strand = task->strand, .worker = worker };
	uint32_t state;

	task_lock(task, &state);
	state = turn_judge(task, worker, state);
	dues_add(&visit.dues, turn_will_run(state));
	pthread_cleanup_push(give_back_borrowed, &visit);
	turn_take_nested(task, worker, state);
	pthread_cleanup_pop(true);
}
