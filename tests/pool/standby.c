/* The standby changes its policy, timer slack and CPUs while it watches. No job may see that. */
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "support.h"

SUITE(standby);

#define THREADS 6
#define TIMER_SLACK 70000
/* Jobs that ran straight after their thread had napped as the standby. */
#define WITNESSES 30

struct manner {
	int policy, nice, timer_slack;
	cpu_set_t cpus;
};

static _Thread_local struct manner expected;
static _Thread_local bool has_napped;
static atomic_int witnesses, wrong_policy, wrong_nice, wrong_slack, wrong_cpus;
static _Atomic(enum call) refused = CALL_KINDS;

static struct manner own_manner(void)
{
	struct manner manner = { .policy = sched_getscheduler(0),
		                 .nice = getpriority(PRIO_PROCESS, 0),
		                 .timer_slack = prctl(PR_GET_TIMERSLACK, 0ul, 0ul, 0ul, 0ul) };

	sched_getaffinity(0, sizeof(manner.cpus), &manner.cpus);
	return manner;
}

static void check_manner(void *unused)
{
	struct manner manner = own_manner();

	(void)unused;
	if (manner.policy != expected.policy)
		tick(&wrong_policy);
	if (manner.nice != expected.nice)
		tick(&wrong_nice);
	if (manner.timer_slack != expected.timer_slack)
		tick(&wrong_slack);
	if (!CPU_EQUAL(&manner.cpus, &expected.cpus))
		tick(&wrong_cpus);
	if (has_napped)
		tick(&witnesses);
	has_napped = false;
}

static void check_and_block(void *unused)
{
	check_manner(unused);
	compute_for(QUAY_US(50));
	nap(QUAY_US(300));
}

static void check_at_exit(int thread_id, void *user)
{
	(void)thread_id;
	check_manner(user);
}

static int note_naps(enum call call)
{
	has_napped |= call == CALL_TIMEOUT;
	return call == atomic_load_explicit(&refused, memory_order_relaxed) ? EPERM : 0;
}

/* The test's thread, but for what the configuration says. */
static struct manner configured;

static void expect_as_configured(int thread_id, void *user)
{
	(void)thread_id, (void)user;
	expected = configured;
}

static struct quay_config watched(void (*on_thread_start)(int thread_id, void *user))
{
	struct quay_config config = limited(THREADS, THREADS, 2);

	assert_ok(prctl(PR_SET_TIMERSLACK, (unsigned long)TIMER_SLACK, 0ul, 0ul, 0ul));
	configured = own_manner();
	config.on_thread_start = on_thread_start;
	config.on_thread_exit = check_at_exit;
	return config;
}

/* Reaches the workers in every way that there is. */
static int run_a_round(struct quay_pool *pool)
{
	submit_many(pool, 2 * THREADS, check_and_block, NULL);

	int error = quay_try_execute(pool, check_manner, NULL);
	struct quay_lease *lease = acquire(pool, 1);

	cr_assert(error == 0 || error == -EBUSY);
	assert_ok(quay_lease_run(lease, check_manner, NULL));
	assert_ok(quay_lease_release(lease, PATIENCE));
	drain(pool);
	return ticks(&witnesses);
}

static void assert_jobs_see_no_change(struct quay_config config, enum call call_to_refuse)
{
	struct quay_pool *pool = create(config);

	atomic_store_explicit(&refused, call_to_refuse, memory_order_relaxed);
	seam_intercept(note_naps);
	for (int seen = 1; seen <= WITNESSES; seen++)
		await(ticks(&witnesses) >= seen || run_a_round(pool) >= seen);
	submit_many(pool, 2 * THREADS, check_and_block, NULL);
	destroy(pool);
	assert_eq(ticks(&wrong_policy), 0);
	assert_eq(ticks(&wrong_nice), 0);
	assert_eq(ticks(&wrong_slack), 0);
	assert_eq(ticks(&wrong_cpus), 0);
}

Test(standby, jobs_run_as_the_creator_does)
{
	assert_jobs_see_no_change(watched(expect_as_configured), CALL_KINDS);
}

Test(standby, jobs_run_under_the_configured_policy_nice_value_and_cpus)
{
	pretend_cpus(CPUS(0, 7));

	struct quay_config config = watched(expect_as_configured);

	config.sched_policy = configured.policy = SCHED_BATCH;
	config.nice = configured.nice += configured.nice < 19;
	config.cpus = "0-6";
	CPU_CLR(7, &configured.cpus);
	assert_jobs_see_no_change(config, CALL_KINDS);
}

static void change_some_workers(int thread_id, void *user)
{
	(void)user;
	if (thread_id % 2 == 0)
		sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	if (thread_id % 3 == 0)
		pin_to_cpu(allowed_cpu(allowed_cpus() - 1));
	expected = own_manner();
}

Test(standby, a_policy_and_cpus_from_the_start_hook_stay)
{
	assert_jobs_see_no_change(watched(change_some_workers), CALL_KINDS);
}

static void expect_as_started(int thread_id, void *user)
{
	(void)thread_id, (void)user;
	expected = own_manner();
}

Test(standby, pinned_workers_stay_pinned)
{
	struct quay_config config = watched(expect_as_started);

	config.pin_threads = true;
	assert_jobs_see_no_change(config, CALL_KINDS);
}

Test(standby, does_without_a_change_of_policy)
{
	assert_jobs_see_no_change(watched(expect_as_configured), CALL_POLICY);
}

Test(standby, does_without_a_change_of_cpus)
{
	assert_jobs_see_no_change(watched(expect_as_configured), CALL_MOVE);
}
