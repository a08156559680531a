#include "task/timers.h"

#include "pool/submit.h"
#include "task/group.h"
#include "task/strand.h"

/* The manager sorts the inbox at least this often, so that no timer is late for a heap of unsorted ones. */
#define TIMERS_PER_SORT 4096

/* Then it lets go of the lock, and sees to its other duties. */
#define TIMERS_PER_ROUND 512

/* For what nobody will ring about: memory for a slot, and a call that is under way. */
#define RETRY_TIME QUAY_US(200)

/* The last job rings the manager. This only keeps a stop from ending while a follower waits. */
#define FOLLOWER_RETRY_TIME QUAY_SEC(10)

/* About what it takes to wake the manager and then a worker, which spins for any time that is left. */
#define HEAD_START QUAY_US(40)

#define LOCK_TRIES 32

enum {
	WANTS_MANAGER = 1,
	WANTS_WORKER = 2,
};

static struct timers *timers_of(const struct quay_pool *pool)
{
	return &pool->layer->timers;
}

void timers_init(struct timers *timers, bool may_spin)
{
	timers->head_start = may_spin ? HEAD_START : 0;
	atomic_init(&timers->next_look, QUAY_FOREVER);
	pthread_mutex_init(&timers->lock, NULL);
	timers->item.kind = URGENT_TIMERS;
	list_init(&timers->ready);
	timers->first_ready_deadline = QUAY_FOREVER;
	list_init(&timers->kept);
	wheel_init(&timers->wheel, clock_now());
}

static uint64_t with_head_start(const struct timers *timers, uint64_t time)
{
	return time == QUAY_FOREVER ? time : time - MIN(timers->head_start, time);
}

static void look_by(struct quay_pool *pool, uint64_t time)
{
	time = with_head_start(timers_of(pool), time);
	if (time < atom_lower(&timers_of(pool)->next_look, time))
		sched_ring_manager(&pool->sched);
}

/* ---- The lock ---- */

static void unlock(struct quay_pool *pool, enum haste haste)
{
	struct timers *timers = timers_of(pool);

	pthread_mutex_unlock(&timers->lock);
	/* Pairs with lock_or_leave_note(): either we see the note, or its writer finds the lock free. */
	fence_after_rmw();

	unsigned wanted = atom_load(&timers->wanted, seq_cst) ? atom_swap(&timers->wanted, 0, seq_cst) : 0;
	if (wanted & WANTS_WORKER)
		sched_push_urgent(&pool->sched, &timers->item, haste);
	if (wanted & WANTS_MANAGER) {
		atom_lower(&timers->next_look, 0);
		sched_ring_manager(&pool->sched);
	}
}

static bool lock_or_leave_note(struct quay_pool *pool, unsigned who)
{
	struct timers *timers = timers_of(pool);

	for (int tries = 0; tries < LOCK_TRIES; tries++, cpu_relax())
		if (pthread_mutex_trylock(&timers->lock) == 0)
			return true;
	atom_or(&timers->wanted, who, seq_cst);
	/* Pairs with the fence in unlock(). */
	fence_after_rmw();
	if (pthread_mutex_trylock(&timers->lock) == 0)
		unlock(pool, HASTE_NONE);
	return false;
}

/* ---- Without it ---- */

bool timers_enter(struct quay_pool *pool, bool insider)
{
	/* Pairs with timers_tend(): either it sees us, or we see the gate that the stop has shut. */
	uint64_t offered = atom_add(&pool->timer_counts.offered, 1, seq_cst) + 1;

	if (gate_is_shut(admission_gate(&pool->sched.admission), insider)) {
		atom_add(&pool->timer_counts.refused, 1, seq_cst);
		atom_add(&timers_of(pool)->calls_ended, 1, release);
		return false;
	}
	if (offered % TIMERS_PER_SORT == 0)
		sched_ring_manager(&pool->sched);
	return true;
}

/* `missed` is `missed_cancels` from before the task became TIMED. */
static void push(struct quay_pool *pool, struct quay_task *task, uint32_t missed)
{
	struct timers *timers = timers_of(pool);
	uint64_t time = timer_time(task);

	inbox_push(&timers->inbox, &record_of(task)->in_line, false);
	/* Pairs with timers_tend() and timers_withdraw(): they find the task in the inbox, or we their mark.
	 */
	look_by(pool, atom_load(&timers->missed_cancels, seq_cst) == missed ? time : 0);
}

void timers_add(struct quay_pool *pool, struct quay_task *task, uint64_t state)
{
	uint32_t missed = atom_load(&timers_of(pool)->missed_cancels, acquire);

	record_of(task)->in_line.next = NULL;
	atom_store(&record_of(task)->state, in_phase(state, PHASE_TIMED), release);
	push(pool, task, missed);
	atom_add(&timers_of(pool)->calls_ended, 1, release);
}

bool timers_repeat(struct quay_pool *pool, struct quay_task *task)
{
	struct record *record = record_of(task);
	uint32_t missed = atom_load(&timers_of(pool)->missed_cancels, acquire);
	uint64_t now = clock_now();

	if (!timers_enter(pool, false))
		return false;
	record->due = time_add(now - (now - record->due) % record->period, record->period);
	record->in_line.next = NULL;

	bool goes_on = task_move_unless_cancelled(task, PHASE_TIMED);
	if (goes_on)
		push(pool, task, missed);
	else
		atom_add(&pool->timer_counts.refused, 1, seq_cst);
	atom_add(&timers_of(pool)->calls_ended, 1, release);
	return goes_on;
}

/* ---- With it ---- */

static void sort_inbox(struct timers *timers)
{
	struct link arrivals;

	list_init(&arrivals);
	inbox_gather(&timers->inbox, &arrivals);
	for (struct quay_task *task; (task = task_take_first(&arrivals));)
		wheel_add(&timers->wheel, task);
}

/* Whether a TIMED task is on one of the lists. If not, its schedule has yet to push it. */
static bool has_arrived(struct timers *timers, struct quay_task *task)
{
	if (!link_is_listed(&record_of(task)->in_line))
		sort_inbox(timers);
	return link_is_listed(&record_of(task)->in_line);
}

static bool is_pending(struct quay_task *task, uint64_t flight)
{
	uint64_t state = task_state(task);

	return is_same_flight(state, flight) && phase_of(state) == PHASE_TIMED;
}

/* Takes a pending timer off its list, after which it is exempt work. */
static void take_pending(struct quay_pool *pool, struct quay_task *task)
{
	list_remove(&record_of(task)->in_line);
	admission_begin_exempt(&pool->sched.admission);
	own_counter_add(&pool->timer_counts.submitted, 1);
}

static struct quay_task *take_ready(struct quay_task *task)
{
	list_remove(&record_of(task)->in_line);
	task_set_place(task, PLACE_NONE);
	return task;
}

static void wake_waiters(struct quay_task *task, const struct quay_group *group, uint64_t state)
{
	if (state & STATE_AWAITED)
		event_signal(wait_event(task));
	if (group)
		event_signal(wait_event(group));
}

static void make_ready(struct quay_pool *pool, struct quay_task *task)
{
	struct timers *timers = timers_of(pool);

	take_pending(pool, task);
	list_append(&timers->ready, &record_of(task)->in_line);
	task_set_place(task, PLACE_READY);

	uint64_t state = task_move(task, PHASE_QUEUED, 0);
	wake_waiters(task, watched_group(task), state);
	if (task->deadline && task->deadline < timers->first_ready_deadline) {
		timers->first_ready_deadline = task->deadline;
		look_by(pool, task->deadline);
	}
	if (!timers->item_is_out)
		atom_or(&timers->wanted, WANTS_WORKER, seq_cst);
	timers->item_is_out = true;
}

/* For a timer that is due, or that is leaving by way of its strand. False if there is no memory. */
static bool put_on_strand(struct quay_pool *pool, struct quay_task *task)
{
	int error;
	struct submitter *self = pool_submitter(pool, &error);
	struct slot_cursor *cursor = self ? &desk_of(self)->slots : NULL;
	if (!self || slots_prepare(pool_slots(pool), cursor))
		return false;

	struct sighting filled = strand_prepare_slot(cursor, task, SLOT_TIMER);
	const struct quay_group *group = watched_group(task);
	uint64_t state = task_state(task), deadline = task->deadline;
	if (phase_of(state) == PHASE_LEAVING) {
		list_remove(&record_of(task)->in_line);
		filled.word |= state & STATE_SHED ? SLOT_SHED : SLOT_CANCELLED;
	} else {
		take_pending(pool, task);
		task_set_place(task, slot_place(filled.index, filled.word));
		state = task_move(task, PHASE_QUEUED, 0);
	}
	strand_push(task->strand, cursor, filled);
	wake_waiters(task, group, state);
	if (deadline)
		slots_watch_deadline(pool_slots(pool), cursor, deadline);
	return true;
}

bool timers_withdraw(struct quay_pool *pool, struct quay_task *task, uint64_t state)
{
	struct timers *timers = timers_of(pool);
	bool holds = false;

	pthread_mutex_lock(&timers->lock);
	if (is_pending(task, state)) {
		if (!has_arrived(timers, task))
			atom_add(&timers->missed_cancels, 1, seq_cst);
		if ((holds = has_arrived(timers, task)))
			take_pending(pool, task);
	} else if (task_place(task, state) == PLACE_READY) {
		holds = take_ready(task);
	}
	if (holds)
		task_move(task, PHASE_LEAVING, 0);
	unlock(pool, HASTE_NONE);
	return holds;
}

int quay_task_reschedule(struct quay_task *task, uint64_t delay)
{
	KEEP_ERRNO;

	if (!task)
		return -EINVAL;

	uint64_t state = task_state(task), due = deadline_after(delay);
	if (is_inherited(state))
		return -ECHILD;
	if (phase_of(state) != PHASE_TIMED || (state & (STATE_FOLLOWER | STATE_CANCELLED)))
		return -EALREADY;

	struct quay_pool *pool = task_pool(task);
	_Atomic uint32_t *pins = pin(PIN_POOL, pool);
	bool moves = is_pending(task, state);
	if (moves) {
		pthread_mutex_lock(&timers_of(pool)->lock);
		if ((moves = is_pending(task, state) && has_arrived(timers_of(pool), task))) {
			list_remove(&record_of(task)->in_line);
			record_of(task)->due = due;
			wheel_add(&timers_of(pool)->wheel, task);
			look_by(pool, due);
		}
		unlock(pool, HASTE_NONE);
	}
	unpin(pins);
	return moves ? 0 : -EALREADY;
}

void timers_send_to_strand(struct quay_pool *pool, struct quay_task *task)
{
	struct timers *timers = timers_of(pool);

	pthread_mutex_lock(&timers->lock);
	list_append(&timers->wheel.due, &record_of(task)->in_line);
	look_by(pool, 0);
	unlock(pool, HASTE_NONE);
}

void timers_release_follower(struct quay_task *task)
{
	struct record *record = record_of(task);
	struct quay_pool *pool = task_pool(task);
	_Atomic uint32_t *pins = pin(PIN_POOL, pool);

	pthread_mutex_lock(&timers_of(pool)->lock);
	if (phase_of(task_state(task)) == PHASE_TIMED && has_arrived(timers_of(pool), task)) {
		list_remove(&record->in_followers);
		atom_and(&record->state, ~STATE_FOLLOWER, seq_cst);
		record->due = clock_now();
		if (!task->strand) {
			make_ready(pool, task);
		} else if (!put_on_strand(pool, task)) {
			list_remove(&record->in_line);
			list_append(&timers_of(pool)->wheel.due, &record->in_line);
			look_by(pool, 0);
		}
	}
	unlock(pool, HASTE_NONE);
	unpin(pins);
}

struct quay_task *timers_take_next(struct quay_pool *pool)
{
	struct timers *timers = timers_of(pool);

	if (!lock_or_leave_note(pool, WANTS_WORKER))
		return NULL;

	struct quay_task *task =
	        list_is_empty(&timers->ready) ? NULL : take_ready(task_of(timers->ready.next, in_line));
	if ((timers->item_is_out = !list_is_empty(&timers->ready)))
		atom_or(&timers->wanted, WANTS_WORKER, seq_cst);
	unlock(pool, HASTE_NONE);
	return task;
}

struct quay_task *timers_take_awaited(struct quay_pool *pool, struct quay_task *task,
                                      const struct quay_group *group)
{
	struct timers *timers = timers_of(pool);

	if (pthread_mutex_trylock(&timers->lock))
		return NULL;
	if (task) {
		uint64_t state = task_state(task);

		if (task_pool(task) != pool || task_place(task, state) != PLACE_READY)
			task = NULL;
	} else {
		for (struct link *link = timers->ready.next; !task && link != &timers->ready;
		     link = link->next)
			task = task_of(link, in_line)->group == group ? task_of(link, in_line) : NULL;
	}
	if (task)
		take_ready(task);
	unlock(pool, HASTE_NONE);
	return task;
}

/* ---- The manager's part ---- */

static void add_withdrawn(struct link *withdrawn, struct quay_task *task, uint64_t why)
{
	task_move(task, PHASE_LEAVING, why);
	list_append(withdrawn, &record_of(task)->in_line);
}

/* Why a timer on the due list is not to run, or 0. `limit` is the latest time that counts as due. */
static uint64_t reason_to_withdraw(struct quay_task *task, uint64_t limit)
{
	uint64_t state = task_state(task);
	bool is_due = !(state & STATE_FOLLOWER) && record_of(task)->due <= limit;

	if (state & STATE_CANCELLED)
		return STATE_CANCELLED;
	if (task_is_late(task, limit) && !(is_due && record_of(task)->due <= task->deadline))
		return STATE_SHED;
	return is_due ? 0 : STATE_CANCELLED;
}

/* Returns when to go on, if any is left. */
static uint64_t fire(struct quay_pool *pool, uint64_t now, struct link *withdrawn)
{
	struct timers *timers = timers_of(pool);
	struct link *due = &timers->wheel.due;

	for (int left = TIMERS_PER_ROUND; left && !list_is_empty(due); left--) {
		struct quay_task *task = task_of(due->next, in_line);
		uint64_t state = task_state(task);
		uint64_t why = phase_of(state) == PHASE_LEAVING
		                       ? 0
		                       : reason_to_withdraw(task, now + timers->head_start);

		if (why == STATE_SHED && !task_is_late(task, now))
			return task->deadline + 1;
		if (why == STATE_CANCELLED && !(state & STATE_CANCELLED) && (state & STATE_FOLLOWER)) {
			list_append(&timers->kept, list_take(due));
		} else if (why) {
			take_pending(pool, task);
			add_withdrawn(withdrawn, task, why);
		} else if (!task->strand) {
			make_ready(pool, task);
		} else if (!put_on_strand(pool, task)) {
			return now + RETRY_TIME;
		}
	}
	return list_is_empty(due) ? QUAY_FOREVER : now;
}

/* Returns when the next of those that wait for a worker is past its deadline. */
static uint64_t shed_ready(struct timers *timers, uint64_t now, struct link *withdrawn)
{
	if (now <= timers->first_ready_deadline)
		return time_add(timers->first_ready_deadline, 1);

	timers->first_ready_deadline = QUAY_FOREVER;
	for (struct link *link = timers->ready.next, *next; link != &timers->ready; link = next) {
		struct quay_task *task = task_of(link, in_line);

		next = link->next;
		if (task_is_late(task, now))
			add_withdrawn(withdrawn, take_ready(task), STATE_SHED);
		else if (task->deadline)
			bring_forward(&timers->first_ready_deadline,
			              MAX(task->deadline, now + SHED_INTERVAL));
	}
	return time_add(timers->first_ready_deadline, 1);
}

/* A follower runs if its group empties before the pool does. Returns when to look again. */
static uint64_t cancel_for_stop(struct quay_pool *pool, uint64_t now, struct link *withdrawn)
{
	struct timers *timers = timers_of(pool);

	if (list_is_empty(&timers->kept))
		return QUAY_FOREVER;
	if (!sched_is_aborting(&pool->sched) && !occupancy_is_zero(&pool->sched.admission.occupancy))
		return now + FOLLOWER_RETRY_TIME;
	while (!list_is_empty(&timers->kept)) {
		struct quay_task *task = task_of(timers->kept.next, in_line);

		take_pending(pool, task);
		add_withdrawn(withdrawn, task, STATE_CANCELLED);
	}
	return QUAY_FOREVER;
}

static bool calls_are_under_way(const struct quay_pool *pool)
{
	uint64_t ended = atom_load(&timers_of(pool)->calls_ended, acquire);

	return atom_load(&pool->timer_counts.offered, seq_cst) != ended;
}

uint64_t timers_tend(struct quay_pool *pool, uint64_t now, bool stopping, struct link *withdrawn)
{
	struct timers *timers = timers_of(pool);
	uint64_t next = atom_load(&timers->next_look, seq_cst);

	if (now < next && !stopping && inbox_is_empty(&timers->inbox))
		return next;

	bool more_may_come = stopping && calls_are_under_way(pool);
	/* Pairs with look_by(): a task that we miss in the inbox brings this forward. While a look is still
	 * planned, later timers need not ring. */
	if (now >= next)
		atom_store(&timers->next_look, QUAY_FOREVER, seq_cst);
	if (!lock_or_leave_note(pool, WANTS_MANAGER))
		return stopping ? now + RETRY_TIME : QUAY_FOREVER;
	/* Another thread may have turned the wheel past our time. What it found due is due for us too. */
	now = clock_now();
	sort_inbox(timers);
	next = with_head_start(timers, wheel_advance(&timers->wheel, now + timers->head_start));
	if (stopping) {
		wheel_flush(&timers->wheel);
		next = more_may_come ? now + RETRY_TIME : QUAY_FOREVER;
	}
	bring_forward(&next, fire(pool, now, withdrawn));
	if (stopping && list_is_empty(&timers->wheel.due))
		bring_forward(&next, cancel_for_stop(pool, now, withdrawn));
	if (list_is_empty(&timers->ready))
		timers->first_ready_deadline = QUAY_FOREVER;
	bring_forward(&next, shed_ready(timers, now, withdrawn));

	uint64_t planned = atom_lower(&timers->next_look, next);
	unlock(pool, HASTE_NOW);
	return stopping ? next : MIN(next, planned);
}
