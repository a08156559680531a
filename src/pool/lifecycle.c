#include "pool/lifecycle.h"

#include "pool/abort.h"
#include "pool/pool.h"

static enum quay_state state_of(const struct quay_pool *pool)
{
	return lifecycle_state(&pool->lifecycle);
}

static bool is_at_rest(const struct quay_pool *pool)
{
	return state_of(pool) == QUAY_STOPPED || state_of(pool) == QUAY_FAILED;
}

/* Whether a change of state has to wait for the calling thread. */
static bool is_in_the_way(const struct quay_pool *pool)
{
	return is_own_thread(&pool->sched) || listeners_called_us(&pool->lifecycle.listeners) ||
	       abort_called_us(&pool->abort);
}

/* It releases the lock while listeners run. */
static void enter_state(struct quay_pool *pool, enum quay_state state, int error)
{
	struct lifecycle *lifecycle = &pool->lifecycle;

	atom_store(&lifecycle->state, state, release);
	lifecycle->lives_ended += is_at_rest(pool);
	control_notify(&pool->control);
	listeners_announce(&lifecycle->listeners, &pool->control, pool, state, error);
}

/* The manager's last act. */
static void finish_stop(void *arg)
{
	struct quay_pool *pool = arg;

	control_lock(&pool->control);
	/* A listener that is told of STOPPING should find the pool so. */
	while (abort_is_cancelling(&pool->abort) || listeners_are_busy(&pool->lifecycle.listeners))
		control_wait(&pool->control, QUAY_FOREVER);
	enter_state(pool, QUAY_STOPPED, 0);
	pool->lifecycle.manager_is_joinable = true;
	control_unlock(&pool->control);
}

/* Whether the last life is over to the last listener, with no thread left. */
static bool has_settled(struct quay_pool *pool)
{
	struct lifecycle *lifecycle = &pool->lifecycle;

	if (!is_at_rest(pool) || listeners_are_busy(&lifecycle->listeners))
		return false;
	if (lifecycle->manager_is_joinable)
		manager_join(&pool->manager);
	lifecycle->manager_is_joinable = false;
	return true;
}

/* Waits for the end of the life that follows `lives_ended`, even if another has begun since. */
static int await_stop(struct quay_pool *pool, uint64_t lives_ended, uint64_t deadline)
{
	while (!has_settled(pool) && (is_at_rest(pool) || pool->lifecycle.lives_ended == lives_ended))
		if (!control_wait(&pool->control, deadline))
			return -ETIMEDOUT;
	return 0;
}

static int bring_up(struct quay_pool *pool)
{
	enter_state(pool, QUAY_STARTING, 0);
	control_unlock(&pool->control);
	int error = manager_start(&pool->manager, &pool->sched, (struct quay_job){ finish_stop, pool });
	control_lock(&pool->control);

	pool->lifecycle.start_error = error;
	if (!error)
		admission_set_gate(&pool->sched.admission, GATE_OPEN);
	enter_state(pool, error ? QUAY_FAILED : QUAY_STARTED, error);
	return error;
}

static int start(struct quay_pool *pool, uint64_t deadline)
{
	for (bool joined_a_start = false;;) {
		if (state_of(pool) == QUAY_STARTED)
			return 0;
		if (is_in_the_way(pool))
			return -EDEADLK;
		if (joined_a_start && state_of(pool) == QUAY_FAILED)
			return pool->lifecycle.start_error;
		if (has_settled(pool))
			return bring_up(pool);
		joined_a_start |= state_of(pool) == QUAY_STARTING;
		control_wait(&pool->control, deadline);
	}
}

static void begin_stop(struct quay_pool *pool, bool aborting)
{
	bool is_first = state_of(pool) == QUAY_STARTED;

	if (is_first) {
		admission_set_gate(&pool->sched.admission, aborting ? GATE_CLOSED : GATE_INSIDERS);
		leases_revoke_all(pool);
	}
	aborting = aborting && abort_begin(pool);
	manager_stop(&pool->manager);
	if (is_first)
		enter_state(pool, QUAY_STOPPING, 0);
	if (aborting)
		abort_cancel_queued(pool);
}

static int stop(struct quay_pool *pool, bool aborting, uint64_t deadline)
{
	while (state_of(pool) == QUAY_STARTING) {
		if (is_in_the_way(pool))
			return -EDEADLK;
		if (!control_wait(&pool->control, deadline))
			return -ETIMEDOUT;
	}

	uint64_t lives_ended = pool->lifecycle.lives_ended;
	if (!is_at_rest(pool))
		begin_stop(pool, aborting);
	if (is_in_the_way(pool))
		return is_at_rest(pool) ? 0 : -EINPROGRESS;
	return await_stop(pool, lives_ended, deadline);
}

static int stop_gently(struct quay_pool *pool, uint64_t deadline)
{
	return stop(pool, false, deadline);
}

static int stop_at_once(struct quay_pool *pool, uint64_t deadline)
{
	return stop(pool, true, deadline);
}

static int join(struct quay_pool *pool, uint64_t deadline)
{
	return is_in_the_way(pool) ? -EDEADLK : await_stop(pool, pool->lifecycle.lives_ended, deadline);
}

static int drain(struct quay_pool *pool, uint64_t deadline)
{
	struct admission *admission = &pool->sched.admission;
	bool quiet;

	if (is_own_thread(&pool->sched) || abort_called_us(&pool->abort))
		return -EDEADLK;
	control_unlock(&pool->control);
	for (;;) {
		uint32_t key = event_arm(&admission->quiet);

		if ((quiet = occupancy_is_zero(&admission->occupancy)) || deadline_has_passed(deadline))
			break;
		worker_wait(&admission->quiet, key, deadline);
	}
	control_lock(&pool->control);
	return quiet ? 0 : -ETIMEDOUT;
}

static int visit(struct quay_pool *pool, int (*call)(struct quay_pool *, uint64_t deadline), uint64_t timeout)
{
	KEEP_ERRNO;
	int error = pool_check(pool);
	if (error)
		return error;

	uint64_t deadline = deadline_after(timeout);
	control_enter(&pool->control);
	error = call(pool, deadline);
	control_leave(&pool->control);
	return error;
}

int quay_pool_start(struct quay_pool *pool)
{
	return visit(pool, start, QUAY_FOREVER);
}

int quay_pool_drain(struct quay_pool *pool, uint64_t timeout)
{
	return visit(pool, drain, timeout);
}

int quay_pool_stop(struct quay_pool *pool, uint64_t timeout)
{
	return visit(pool, stop_gently, timeout);
}

int quay_pool_abort(struct quay_pool *pool, uint64_t timeout)
{
	return visit(pool, stop_at_once, timeout);
}

int quay_pool_join(struct quay_pool *pool, uint64_t timeout)
{
	return visit(pool, join, timeout);
}

enum quay_state quay_pool_state(const struct quay_pool *pool)
{
	return pool_check(pool) ? QUAY_FAILED : state_of(pool);
}

int quay_pool_add_listener(struct quay_pool *pool, quay_listener listener, void *user)
{
	KEEP_ERRNO;
	int error = listener ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	control_lock(&pool->control);
	error = listeners_add(&pool->lifecycle.listeners, listener, user);
	control_unlock(&pool->control);
	return error;
}

int quay_pool_remove_listener(struct quay_pool *pool, quay_listener listener, void *user)
{
	int error = listener ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	control_enter(&pool->control);
	error = listeners_remove(&pool->lifecycle.listeners, &pool->control, listener, user);
	control_leave(&pool->control);
	return error;
}

int lifecycle_stop_for_good(struct quay_pool *pool)
{
	control_lock(&pool->control);

	int error = is_in_the_way(pool) ? -EDEADLK : stop_gently(pool, QUAY_FOREVER);
	while (!error && pool->control.visitors)
		control_wait(&pool->control, QUAY_FOREVER);
	control_unlock(&pool->control);
	return error;
}

void lifecycle_destroy(struct lifecycle *lifecycle)
{
	listeners_destroy(&lifecycle->listeners);
}
