#include "task/run.h"

#include "os/probe.h"
#include "pool/sampler.h"
#include "pool/submit.h"
#include "task/dead.h"
#include "task/port.h"
#include "task/strand.h"

/* A running task's place has its worker's id above its kind, and then the low bits of its job number. */
#define ID_SHIFT 2
#define NUMBER_SHIFT 18

/* How far ahead of the one that runs to ask for slots and their tasks, which a submitter's cache last held.
 */
#define SLOTS_AHEAD 20
#define TASKS_AHEAD 6

/* About twice what it takes to wake the manager. */
#define MANAGER_PATIENCE QUAY_US(50)

/* How the pool must count a task when its turn is over. */
enum count {
	COUNT_NOTHING,
	COUNT_COMPLETED,
	COUNT_CANCELLED,
	COUNT_TIMER_COMPLETED,
	COUNT_TIMER_CANCELLED,
	COUNT_DONE_ONLY, /* it was counted when it was dropped */
};

/* One task's turn, or those of several in a row. */
struct turn {
	struct frame frame;
	struct quay_pool *pool;
	struct worker *worker; /* NULL in an abort that is emptying the queue */
	struct tally *tally;
	uint64_t outcome; /* STATE_RAN, STATE_SHED or STATE_CANCELLED */
	enum count count;

	bool is_nested, must_resume;
	const struct quay_group *awaited_group;
	struct outer_job outer_job;

	bool takes_siblings;
	struct quay_task *sibling; /* the next to run, and of the same group */
};

static uint64_t running_place(const struct worker *worker, uint64_t job_number)
{
	return job_number << NUMBER_SHIFT | (uint64_t)worker_id(worker) << ID_SHIFT | PLACE_WORKER;
}

void interrupt_task(struct quay_pool *pool, struct quay_task *task, uint64_t state)
{
	uint64_t place = task_place(task, state);
	if ((place & PLACE_KIND) != PLACE_WORKER)
		return;

	struct worker *worker = crew_worker(&pool->sched, (int)(place % (1u << NUMBER_SHIFT) >> ID_SHIFT));
	uint64_t job_number = interrupt_job_number(worker_interrupt(worker));
	if (running_place(worker, job_number) == place)
		interrupt_send(worker_interrupt(worker), job_number);
}

static ALWAYS_INLINE bool group_has_cancelled(struct quay_task *task, uint64_t state)
{
	return task->group && !(state & STATE_TIMER) &&
	       group_epoch(task->group) != record_of(task)->group_epoch;
}

/* After the task's place and tag are set, and a full fence: interrupts it if a cancel has missed those. */
static ALWAYS_INLINE void catch_up_on_cancel(struct worker *worker, struct quay_task *task)
{
	uint64_t state = atom_load(&record_of(task)->state, seq_cst);

	if (unlikely((state & STATE_CANCELLED) || group_has_cancelled(task, state)))
		worker_interrupt_own_job(worker);
}

/* ---- Before the run ---- */

/* Why a task whose turn has come must not run, or 0. */
static ALWAYS_INLINE uint64_t reason_to_drop(const struct turn *turn, struct quay_task *task, uint64_t state)
{
	if (unlikely(!turn->worker || sched_is_aborting(&turn->pool->sched) || (state & STATE_CANCELLED) ||
	             group_has_cancelled(task, state)))
		return STATE_CANCELLED;
	/* A timer is queued a little early. */
	while (unlikely(state & STATE_TIMER) && clock_now() < record_of(task)->due)
		cpu_relax();
	return task->deadline && task_is_late(task, clock_now()) ? STATE_SHED : 0;
}

static NOINLINE void run_timed(struct quay_task *task, struct sampler *sampler, uint16_t weight)
{
	uint64_t started_at = sampler_note_start(sampler, record_of(task)->due, weight);

	task->run(task);
	sampler_note_finish(sampler, started_at, weight);
}

/* `dropped` is how the task has been dropped already, or 0. */
static ALWAYS_INLINE void take_turn(struct turn *turn, struct quay_task *task, uint64_t dropped)
{
	struct worker *worker = turn->worker;
	uint64_t state = task_state(task);
	uint64_t why = unlikely(dropped) ? dropped : reason_to_drop(turn, task, state);
	bool is_timer = state & STATE_TIMER;

	turn->frame.task = task;
	turn->frame.group = task->group;
	if (likely(worker)) {
		const void *tag = why || is_timer || !task->group
		                          ? NULL
		                          : group_tag(task->group, record_of(task)->group_epoch);

		task_set_place(task, running_place(worker, worker_show(worker, task_as_job(task), tag)));
		if (unlikely(dropped))
			tally_note_running(turn->tally, -1);
	}
	if (unlikely(why || !task_move_unless_cancelled(task, PHASE_RUNNING))) {
		turn->outcome = why ? why : STATE_CANCELLED;
		turn->count = dropped ? COUNT_DONE_ONLY : is_timer ? COUNT_TIMER_CANCELLED : COUNT_CANCELLED;
		task_move(task, PHASE_LEAVING, turn->outcome);
		why = turn->outcome;
	}
	/* Pairs with waiters_join(), for the room of the task before, and with a cancel. */
	fence_after_rmw();
	if (likely(worker))
		admission_report_room(&turn->pool->sched.admission, turn->tally);
	if (unlikely(why))
		return;
	catch_up_on_cancel(worker, task);
	turn->outcome = STATE_RAN;
	turn->count = is_timer ? COUNT_TIMER_COMPLETED : COUNT_COMPLETED;

	uint16_t weight = likely(!turn->pool->sampler) ? 0 : is_timer ? 1 : record_of(task)->weight;
	PROBE(task_start, worker_id(worker), task->run, task);
	if (unlikely(weight))
		run_timed(task, turn->pool->sampler, weight);
	else
		task->run(task);
	PROBE(task_finish, worker_id(worker), task);
}

/* ---- After it ---- */

static ALWAYS_INLINE void prefetch_later_task(const struct task_slot *slot)
{
	/* Pages are a multiple of this in size, so what lies before such a boundary is mapped. */
	size_t left = (4096 - (uintptr_t)slot % 4096) / sizeof(*slot);

	prefetch_for_write((const char *)slot + SLOTS_AHEAD * sizeof(*slot));
	if (left > TASKS_AHEAD)
		task_prefetch(atom_load(&slot[TASKS_AHEAD].task, relaxed));
}

static ALWAYS_INLINE struct quay_task *consume(struct quay_pool *pool, struct task_slot *slot)
{
	prefetch_later_task(slot);

	struct quay_task *task = slot_consume(slot);
	if (unlikely(!task))
		dead_note(pool, submitter_at_hand(&pool->sched.submitters), -1);
	return task;
}

/* A worker goes on with tasks of the same group, or of none. It tells a group of them all at once, so that
 * they share no written line. */
static ALWAYS_INLINE void take_sibling(struct turn *turn)
{
	struct quay_job job;

	if (worker_peek(turn->worker, &job) && job.fn == slot_job &&
	    atom_load(&((struct task_slot *)job.arg)->group, relaxed) == turn->frame.group &&
	    worker_claim_peeked(turn->worker))
		turn->sibling = consume(turn->pool, job.arg);
	/* The slot may have been filled again in between. */
	if (turn->sibling && unlikely(turn->sibling->group != turn->frame.group))
		turn->takes_siblings = false;
}

/* Gives the worker back to the job that waits, with its number and tag. A full fence must follow. */
static ALWAYS_INLINE void resume_outer(struct turn *turn)
{
	struct frame *outer = turn->frame.outer;
	uint64_t job_number = worker_end_nested(turn->worker, &turn->outer_job);

	turn->must_resume = false;
	if (outer && outer->task)
		task_set_place(outer->task, running_place(turn->worker, job_number));
}

static NOINLINE void count_rare_outcome(struct turn *turn)
{
	struct admission *admission = &turn->pool->sched.admission;

	if (turn->count == COUNT_CANCELLED) {
		if (turn->worker)
			own_counter_add(&turn->tally->cancelled, 1);
		else
			admission_cancel(admission, 1);
		return;
	}
	if (turn->count == COUNT_TIMER_COMPLETED)
		own_counter_add(&turn->tally->timers_completed, 1);
	else if (turn->count == COUNT_TIMER_CANCELLED)
		atom_add(&turn->pool->timer_counts.cancelled, 1, release);
	else if (turn->worker)
		tally_note_running(turn->tally, 1);
	admission_end_exempt(admission);
}

static ALWAYS_INLINE void count_outcome(struct turn *turn)
{
	if (likely(turn->count == COUNT_COMPLETED))
		own_counter_add(turn->is_nested ? &turn->tally->nested : &turn->tally->completed, 1);
	else if (turn->count != COUNT_NOTHING)
		count_rare_outcome(turn);
	turn->count = COUNT_NOTHING;
}

static bool has_sibling(const struct turn *turn)
{
	return turn->sibling && turn->takes_siblings;
}

/* It does its bookkeeping first, so that task_let_go() is the fence for that too. */
static ALWAYS_INLINE void give_back_for_wait(struct turn *turn, struct quay_task *task, uint64_t state)
{
	struct frame *frame = &turn->frame;

	if (turn->must_resume) {
		/* The outer job keeps a drain waiting, so the count need not come last. */
		count_outcome(turn);
		resume_outer(turn);
	} else if (turn->takes_siblings) {
		take_sibling(turn);
	}
	if (frame->group && !has_sibling(turn) && frame->group != turn->awaited_group)
		group_begin_leaving(frame->group, frame->announced = frame->to_leave);
	task_let_go(task, state);
}

/* False if the task has gone back to the timers. */
static NOINLINE bool end_timer(struct turn *turn, struct quay_task *task, uint64_t *state)
{
	if ((*state & STATE_PERIODIC) && (*state & STATE_RAN)) {
		if (timers_repeat(turn->pool, task))
			return false;
		*state = task_move(task, PHASE_LEAVING, STATE_CANCELLED);
	}
	timer_unlist(task);
	return true;
}

static ALWAYS_INLINE void give_back(struct turn *turn)
{
	struct frame *frame = &turn->frame;
	struct quay_task *task = frame->task;
	uint64_t state = task_state(task) | turn->outcome;

	frame->task = NULL;
	if (frame->group && task->done && turn->worker)
		worker_clear_tag(turn->worker);
	if (frame->strand)
		strand_note_served(frame->strand);
	if (unlikely(state & STATE_TIMER) && !end_timer(turn, task, &state))
		return;
	if (frame->group && unlikely(status_of(state)))
		group_note_failure(frame->group, status_of(state), 0);
	if (task->done && task->port) {
		frame_leave_group(frame);
		atom_store(&record_of(task)->state, in_phase(state, PHASE_LEAVING), release);
		port_post(task->port, task);
		if (turn->takes_siblings)
			take_sibling(turn);
		return;
	}
	frame->to_leave += frame->group != NULL;
	if (!task->done) {
		give_back_for_wait(turn, task, state);
		return;
	}
	task_call_done(task, state);
	if (turn->takes_siblings)
		take_sibling(turn);
}

/* Whatever is left of a task's turn. The count comes last, so that a drain waits for the rest. */
static ALWAYS_INLINE void finish_task(struct turn *turn)
{
	if (turn->frame.task)
		give_back(turn);
	if (!has_sibling(turn))
		frame_leave_group(&turn->frame);
	count_outcome(turn);
}

/* ---- Turns ---- */

static ALWAYS_INLINE void begin_turn(struct turn *turn, struct quay_pool *pool, struct worker *worker)
{
	/* Field by field, since to clear it all costs a tenth of an empty task. */
	turn->frame = (struct frame){ .outer = current_frame };
	turn->pool = pool;
	turn->worker = worker;
	turn->tally = worker ? worker_view(worker)->tally : NULL;
	turn->count = COUNT_NOTHING;
	turn->is_nested = turn->must_resume = turn->takes_siblings = false;
	turn->awaited_group = NULL;
	turn->sibling = NULL;
	current_frame = &turn->frame;
}

static void leave_strand(struct turn *turn)
{
	struct quay_pool *pool = turn->pool;
	int error;
	struct submitter *self = turn->worker ? pool_submitter(pool, &error) : NULL;

	if (!self || pool_prepare_send(&pool->sched, self))
		strand_leave(turn->frame.strand, false);
	else if (strand_leave(turn->frame.strand, true))
		pool_send(&pool->sched, self, turn->worker,
		          (struct quay_job){ strand_job, turn->frame.strand });
}

static ALWAYS_INLINE void end_nested(struct turn *turn)
{
	struct frame *outer = turn->frame.outer;

	if (turn->must_resume) {
		resume_outer(turn);
		/* Pairs with a cancel and with waiters_join(), as letting go of a task otherwise does. */
		full_fence();
	}
	tally_note_running(turn->tally, -1);
	admission_report_room(&turn->pool->sched.admission, turn->tally);
	if (outer && outer->task)
		catch_up_on_cancel(turn->worker, outer->task);
}

static ALWAYS_INLINE void end_turn(struct turn *turn)
{
	current_frame = turn->frame.outer;
	if (turn->frame.strand)
		leave_strand(turn);
	if (turn->is_nested)
		end_nested(turn);
	else if (turn->worker)
		worker_clear_tag(turn->worker);
}

/* For when `run` or `done` calls pthread_exit(). */
static void end_turn_at_thread_exit(void *arg)
{
	struct turn *turn = arg;

	turn->takes_siblings = false;
	finish_task(turn);
	end_turn(turn);
}

static ALWAYS_INLINE void run_with_siblings(struct turn *turn, struct quay_task *task, uint64_t dropped)
{
	for (;;) {
		take_turn(turn, task, dropped);
		finish_task(turn);
		if (!(task = turn->sibling))
			return;
		turn->sibling = NULL;
		worker_renumber(turn->worker);
	}
}

static void run_task(struct turn *turn, struct quay_task *task, uint64_t dropped)
{
	pthread_cleanup_push(end_turn_at_thread_exit, turn);
	run_with_siblings(turn, task, dropped);
	pthread_cleanup_pop(false);
	end_turn(turn);
}

static void serve_slot(struct quay_pool *pool, struct worker *worker, struct task_slot *slot)
{
	struct quay_task *task = consume(pool, slot);
	struct turn turn;

	if (task) {
		begin_turn(&turn, pool, worker);
		turn.takes_siblings = worker;
		run_task(&turn, task, 0);
	}
}

static uint64_t dropped_in_state(uint64_t state)
{
	return phase_of(state) == PHASE_LEAVING ? state & (STATE_SHED | STATE_CANCELLED) : 0;
}

static uint64_t dropped_in_slot(uint32_t word)
{
	return word & SLOT_SHED ? STATE_SHED : word & SLOT_CANCELLED ? STATE_CANCELLED : 0;
}

static NOINLINE void run_strand(struct turn *turn)
{
	struct sighting seen;

	for (unsigned count = 0; strand_peek(turn->frame.strand, &seen);) {
		if (count && turn->worker && !worker_may_run_more(turn->worker, count))
			return;

		struct quay_task *task = strand_take(turn->frame.strand, seen);
		if (!task)
			continue;
		if (count++ && turn->worker)
			worker_renumber(turn->worker);
		take_turn(turn, task, dropped_in_slot(seen.word));
		finish_task(turn);
		strand_let_submitter_get_ahead(turn->frame.strand);
	}
}

static void serve_strand(struct quay_pool *pool, struct worker *worker, struct quay_strand *strand,
                         enum strand_entry entry)
{
	struct turn turn;

	if (!strand_enter(strand, entry))
		return;
	begin_turn(&turn, pool, worker);
	turn.frame.strand = strand;
	pthread_cleanup_push(end_turn_at_thread_exit, &turn);
	run_strand(&turn);
	pthread_cleanup_pop(false);
	end_turn(&turn);
}

/* The job itself is not counted, only the tasks that it stands for. */
static struct quay_pool *stand_in(struct worker *worker)
{
	return pool_of(worker_stand_in(worker));
}

void slot_job(void *slot)
{
	serve_slot(stand_in(current_worker), current_worker, slot);
}

void strand_job(void *strand)
{
	serve_strand(stand_in(current_worker), current_worker, strand, STRAND_QUEUED);
}

/* The manager may be waiting for the very CPU on which a stream of urgent work keeps this worker busy. */
static void fire_overdue_timers(struct quay_pool *pool)
{
	uint64_t planned = atom_load(&pool->layer->timers.next_look, relaxed), now;

	if (planned != QUAY_FOREVER && (now = clock_now()) >= planned + MANAGER_PATIENCE) {
		tend_timers(pool, now, false);
		sched_ring_manager(&pool->sched);
	}
}

void urgent_job(void *arg)
{
	struct urgent_item *item = arg;
	struct quay_pool *pool = stand_in(current_worker);
	struct turn turn;

	fire_overdue_timers(pool);
	if (item->kind == URGENT_STRAND) {
		serve_strand(pool, current_worker, strand_of_item(item), STRAND_URGENT);
		return;
	}

	struct quay_task *task = item->kind == URGENT_DONE ? task_of(item, urgent) : timers_take_next(pool);
	if (task) {
		begin_turn(&turn, pool, current_worker);
		run_task(&turn, task, dropped_in_state(task_state(task)));
	}
}

bool drop_job(struct quay_pool *pool, struct quay_job job)
{
	if (job.fn == slot_job)
		serve_slot(pool, NULL, job.arg);
	else if (job.fn == strand_job)
		serve_strand(pool, NULL, job.arg, STRAND_QUEUED);
	else
		return false;
	return true;
}

static ALWAYS_INLINE void begin_nested(struct turn *turn, struct worker *worker, struct awaited awaited)
{
	begin_turn(turn, pool_of(worker_sched(worker)), worker);
	worker_begin_nested(worker, &turn->outer_job);
	tally_note_running(turn->tally, 1);
	turn->is_nested = turn->must_resume = true;
	turn->awaited_group = awaited.group;
}

void run_nested(struct worker *worker, struct quay_task *task, struct awaited awaited)
{
	struct turn turn;

	begin_nested(&turn, worker, awaited);
	run_task(&turn, task, dropped_in_state(task_state(task)));
}

bool run_nested_on_strand(struct worker *worker, struct quay_strand *strand, struct awaited awaited)
{
	struct quay_task *task = NULL;
	struct sighting seen;
	struct turn turn;

	while (!task && strand_peek(strand, &seen) &&
	       (awaited.task ? atom_load(&seen.slot->task, relaxed) == awaited.task
	                     : atom_load(&seen.slot->group, relaxed) == awaited.group))
		task = strand_take(strand, seen);
	if (!task) {
		/* A stranger comes first, so the strand goes ahead of the backlog. */
		strand_leave(strand, false);
		return false;
	}
	begin_nested(&turn, worker, awaited);
	turn.frame.strand = strand;
	run_task(&turn, task, dropped_in_slot(seen.word));
	return true;
}
