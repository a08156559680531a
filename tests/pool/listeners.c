/* Who hears of a change of state, in what order, and what they may do about it. */
#include <string.h>

#include "support.h"

SUITE(listeners);

static const char state_letters[] = {
	[QUAY_STARTING] = 's', [QUAY_STARTED] = 'S', [QUAY_STOPPING] = 'p',
	[QUAY_STOPPED] = 'P',  [QUAY_FAILED] = 'F',
};

/* Plain variables: listeners are called one at a time, and before the call that they report on returns. */
static char heard[256];
static int last_error;

/* Notes the state's letter, and then the listener's name. */
static void note(struct quay_pool *pool, enum quay_state state, int error, void *name)
{
	size_t length = strlen(heard);

	(void)pool;
	heard[length] = state_letters[state];
	heard[length + 1] = *(char *)name;
	last_error = error;
}

static char nameless[] = "", one[] = "1", two[] = "2";

static struct quay_pool *listened_to(quay_listener listener, void *user)
{
	struct quay_config config = sized(2, 4);

	config.manual_start = true;

	struct quay_pool *pool = create(config);

	assert_ok(quay_pool_add_listener(pool, listener, user));
	return pool;
}

Test(listeners, hear_each_change_in_the_order_they_were_added)
{
	struct quay_pool *pool = listened_to(note, one);

	assert_ok(quay_pool_add_listener(pool, note, two));
	assert_ok(quay_pool_start(pool));
	assert_ok(quay_pool_start(pool));
	cr_assert_str_eq(heard, "s1s2S1S2");
	assert_ok(call_stop(pool));
	cr_assert_str_eq(heard, "s1s2S1S2p1p2P1P2");
	destroy(pool);
	cr_assert_str_eq(heard, "s1s2S1S2p1p2P1P2");
	assert_eq(last_error, 0);
}

Test(listeners, hear_why_a_start_failed)
{
	struct quay_pool *pool = listened_to(note, nameless);

	seam_intercept(refuse_threads);
	assert_eq(quay_pool_start(pool), -EAGAIN);
	cr_assert_str_eq(heard, "sF");
	assert_eq(last_error, -EAGAIN);
	seam_intercept(NULL);
	assert_ok(quay_pool_start(pool));
	assert_eq(last_error, 0);
	assert_ok(quay_pool_destroy(pool));
	cr_assert_str_eq(heard, "sFsSpP");
}

Test(listeners, hear_of_a_stop_that_nobody_waits_for)
{
	struct quay_pool *pool = listened_to(note, nameless);

	assert_ok(quay_pool_start(pool));
	assert_eq(in_job(pool, call_stop, pool), -EINPROGRESS);
	assert_ok(call_join(pool));
	cr_assert_str_eq(heard, "sSpP");
	destroy(pool);
}

Test(listeners, a_removed_one_hears_nothing)
{
	struct quay_pool *pool = listened_to(note, one);

	assert_eq(quay_pool_remove_listener(pool, note, two), -ENOENT);
	assert_ok(quay_pool_add_listener(pool, note, two));
	assert_ok(quay_pool_remove_listener(pool, note, one));
	assert_eq(quay_pool_remove_listener(pool, note, one), -ENOENT);
	assert_ok(quay_pool_start(pool));
	destroy(pool);
	cr_assert_str_eq(heard, "s2S2p2P2");
}

static void rearrange(struct quay_pool *pool, enum quay_state state, int error, void *failures)
{
	(void)state;
	if (error || quay_pool_remove_listener(pool, rearrange, failures) ||
	    quay_pool_remove_listener(pool, note, one))
		tick(failures);
}

Test(listeners, one_can_remove_itself_and_the_next)
{
	static atomic_int failures;
	struct quay_pool *pool = listened_to(rearrange, &failures);

	assert_ok(quay_pool_add_listener(pool, note, one));
	assert_ok(quay_pool_add_listener(pool, note, two));
	assert_ok(quay_pool_start(pool));
	destroy(pool);
	assert_eq(ticks(&failures), 0);
	cr_assert_str_eq(heard, "s2S2p2P2");
}

/* Makes a call from a listener, at one state. */
struct reaction {
	enum quay_state state;
	struct errand errand;
};

static void react(struct quay_pool *pool, enum quay_state state, int error, void *user)
{
	struct reaction *reaction = user;

	(void)error;
	if (state == reaction->state && !errand_done(&reaction->errand)) {
		reaction->errand.arg = pool;
		errand_job(&reaction->errand);
	}
}

static int result_in_a_listener(enum quay_state state, int (*call)(void *pool))
{
	struct reaction reaction = { .state = state, .errand.run = call };
	struct quay_pool *pool = listened_to(react, &reaction);

	assert_ok(quay_pool_start(pool));
	destroy(pool);
	return errand_result(&reaction.errand);
}

static int look_and_reconfigure(void *pool)
{
	struct quay_config config;

	return quay_pool_dump(pool, NULL, 0) <= 0 || quay_pool_get_config(pool, &config) ||
	       quay_pool_set_config(pool, &config) || quay_pool_add_listener(pool, note, one);
}

static int submit_and_drain(void *pool)
{
	return call_submit(pool) || call_drain(pool);
}

static int call_state(void *pool)
{
	return (int)quay_pool_state(pool);
}

Test(listeners, may_call_into_the_pool)
{
	for (enum quay_state state = QUAY_STOPPED; state <= QUAY_STOPPING; state++) {
		assert_eq(result_in_a_listener(state, call_state), state);
		assert_ok(result_in_a_listener(state, look_and_reconfigure));
	}
	assert_ok(result_in_a_listener(QUAY_STARTED, submit_and_drain));
	assert_eq(result_in_a_listener(QUAY_STOPPED, call_submit), -ESHUTDOWN);
}

Test(listeners, are_refused_a_call_that_would_wait_for_them)
{
	for (enum quay_state state = QUAY_STOPPED; state <= QUAY_STOPPING; state++)
		assert_eq(result_in_a_listener(state, call_destroy), -EDEADLK);
	assert_eq(result_in_a_listener(QUAY_STARTING, call_stop), -EDEADLK);
	assert_eq(result_in_a_listener(QUAY_STARTED, call_join), -EDEADLK);
	assert_eq(result_in_a_listener(QUAY_STOPPING, call_join), -EDEADLK);
	assert_eq(result_in_a_listener(QUAY_STOPPING, call_start), -EDEADLK);
}

static struct gate gate;

static void dawdle(struct quay_pool *pool, enum quay_state state, int error, void *user)
{
	(void)pool, (void)state, (void)error, (void)user;
	gate_wait(&gate);
}

static int remove_dawdler(void *pool)
{
	return quay_pool_remove_listener(pool, dawdle, NULL);
}

Test(listeners, removal_waits_for_a_call_under_way)
{
	struct quay_pool *pool = listened_to(dawdle, NULL);
	struct errand starter, remover;

	errand_start(&starter, call_start, pool);
	await_eq(gate_arrived(&gate), 1);
	errand_start(&remover, remove_dawdler, pool);
	await_blocked(&remover);
	gate_open(&gate);
	assert_ok(errand_join(&remover));

	int calls = gate_arrived(&gate);

	assert_ok(errand_join(&starter));
	destroy(pool);
	assert_eq(gate_arrived(&gate), calls);
}
