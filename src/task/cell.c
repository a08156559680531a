#include "task/cell.h"

#include "pool/desk.h"

/* A cell's word is a task's address, or a mark and one of these. */
enum content {
	CELL_TASK,
	CELL_RESERVED, /* for a task that is on its way */
	CELL_HUSK_COMPLETED,
	CELL_HUSK_CANCELLED,
	CELL_CONTENTS,
};

#define NO_MARK 0

/* A task's address is in its cell, so a cell must arrive one cache miss before the task is asked for. */
#define TASKS_AHEAD 6
#define CELLS_AHEAD 20

static enum content content_of(uint64_t word)
{
	return word % CELL_CONTENTS;
}

/* Names a place on one worker's trail. */
static uint64_t mark_at(int worker, uint32_t depth)
{
	return (uint64_t)depth << 32 | (uint32_t)(worker + 1) * CELL_CONTENTS;
}

static bool is_husk_with(uint64_t word, uint64_t mark)
{
	return word == (mark | CELL_HUSK_COMPLETED) || word == (mark | CELL_HUSK_CANCELLED);
}

/* Whether no job that must come first has been queued since the trail's last cell. */
static bool trail_is_at_tail(const struct trail *trail, const struct submitter *self)
{
	return trail->accepted == atom_load(&self->account.accepted, relaxed) &&
	       !lane_is_followed(&self->lane);
}

static void retract_over_husks(struct trail *trail, int worker)
{
	for (struct cell *cell; (cell = trail->newest); trail->depth--) {
		if (!is_husk_with(atom_load(&cell->word, relaxed), mark_at(worker, trail->depth)))
			return;
		trail->newest = atom_load(&cell->link, relaxed);
		atom_store(&cell->link, trail->spare, relaxed);
		trail->spare = cell;
	}
}

bool cell_reserve_husk(struct berth *berth)
{
	struct desk *desk = desk_of(berth->submitter);
	struct trail *trail = &desk->trail;
	int worker = worker_id(berth->worker);

	if (!trail_is_at_tail(trail, berth->submitter))
		trail->newest = trail->spare = NULL;
	retract_over_husks(trail, worker);
	berth->mark = mark_at(worker, trail->depth + 1);

	struct cell *cell = trail->spare;
	if (!cell)
		return false;

	uint64_t word = atom_load(&cell->word, relaxed);
	trail->spare = atom_load(&cell->link, relaxed);
	if (!is_husk_with(word, berth->mark) ||
	    !atom_cas(&cell->word, &word, berth->mark | CELL_RESERVED, relaxed, relaxed)) {
		trail->spare = NULL;
		return false;
	}
	own_counter_add(content_of(word) == CELL_HUSK_COMPLETED ? &desk->replaced_completed
	                                                        : &desk->replaced_cancelled,
	                1);
	berth->cell = cell;
	return berth->is_refill = true;
}

static void extend_trail(const struct berth *berth)
{
	struct trail *trail = &desk_of(berth->submitter)->trail;

	atom_store(&berth->cell->link, trail->newest, relaxed);
	trail->newest = berth->cell;
	trail->depth++;
	trail->accepted = atom_load(&berth->submitter->account.accepted, relaxed);
}

static struct cell *fill_new_cell(const struct berth *berth, struct slips *cells, struct quay_task *task)
{
	struct cell *cell = slip_cut(cells, &desk_of(berth->submitter)->next_cell);

	atom_store(&record_of(task)->cell, cell, relaxed);
	atom_store(&cell->word, (uintptr_t)task, release);
	return cell;
}

void cell_assign(struct berth *berth, struct slips *cells, struct quay_task *task)
{
	record_of(task)->mark = berth->mark;
	if (berth->is_refill)
		atom_store(&record_of(task)->cell, berth->cell, relaxed);
	else
		berth->cell = fill_new_cell(berth, cells, task);
	if (berth->mark != NO_MARK)
		extend_trail(berth);
}

void cell_publish(struct berth *berth, struct quay_pool *pool, struct slips *cells, struct quay_task *task)
{
	if (berth->is_refill) {
		uint64_t reserved = berth->mark | CELL_RESERVED;

		if (likely(atom_cas(&berth->cell->word, &reserved, (uintptr_t)task, release, relaxed)))
			return;
		/* A worker has reached the cell, and left its admission to us. */
		struct trail *trail = &desk_of(berth->submitter)->trail;
		trail->newest = trail->spare = NULL;
		berth->cell = fill_new_cell(berth, cells, task);
	}
	pool_send(&pool->sched, berth->submitter, berth->worker, (struct quay_job){ cell_job, berth->cell });
}

bool cell_withdraw(struct quay_task *task, bool will_run)
{
	struct record *record = record_of(task);
	struct cell *cell = atom_load(&record->cell, relaxed);
	uint64_t word = (uintptr_t)task;

	return atom_cas(&cell->word, &word,
	                record->mark | (will_run ? CELL_HUSK_COMPLETED : CELL_HUSK_CANCELLED), acquire,
	                relaxed);
}

/* The submitter's next tasks are likely to be ours too, and were last in its cache. */
static void prefetch_later_task(const struct cell *cell)
{
	size_t cells_left = (SLIP_PAGE_SIZE - (uintptr_t)cell % SLIP_PAGE_SIZE) / sizeof(*cell);

	if (cells_left > CELLS_AHEAD)
		prefetch_for_write(&cell[CELLS_AHEAD]);
	if (cells_left <= TASKS_AHEAD)
		return;

	uint64_t word = atom_load(&cell[TASKS_AHEAD].word, relaxed);
	if (word && content_of(word) == CELL_TASK) {
		struct quay_task *task = (struct quay_task *)(uintptr_t)word;

		__builtin_prefetch(task);
		prefetch_for_write(&record_of(task)->state);
		prefetch_for_write(&record_of(task)->due);
	}
}

void cell_serve(struct cell *cell, struct quay_pool *pool, struct worker *worker)
{
	uint64_t word = atom_swap(&cell->word, 0, acquire);
	struct outcomes dues = { 0 };

	prefetch_later_task(cell);
	slip_return(cell);
	if (likely(content_of(word) == CELL_TASK)) {
		struct quay_task *task = (struct quay_task *)(uintptr_t)word;
		uint32_t state;

		task_lock(task, &state);
		state = turn_judge(task, worker, state);
		dues_add(&dues, turn_will_run(state));
		turn_take(task, worker, state);
	} else if (content_of(word) != CELL_RESERVED) {
		dues_add(&dues, content_of(word) == CELL_HUSK_COMPLETED);
	}
	turn_settle(pool, worker, dues);
}

void cell_job(void *cell)
{
	cell_serve(cell, pool_of(worker_sched(current_worker)), current_worker);
}
