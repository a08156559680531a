/* What a worker is: its id, name, stack, CPUs, priority, signals and hooks. */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support.h"

SUITE(workers);

#define MOST_WORKERS 12

/* What each worker found out about itself, by id. */
static struct portrait {
	struct quay_pool *pool;
	char name[16];
	size_t stack_size;
	int cpus, first_cpu, policy, nice;
	sigset_t blocked;
} portraits[MOST_WORKERS];

static void sit_for_portrait(void *meeting)
{
	struct portrait *portrait = &portraits[quay_current_thread()];
	pthread_attr_t attr;

	portrait->pool = quay_current_pool();
	portrait->cpus = allowed_cpus();
	portrait->first_cpu = allowed_cpu(0);
	portrait->policy = sched_getscheduler(0);
	portrait->nice = getpriority(PRIO_PROCESS, 0);
	pthread_getname_np(pthread_self(), portrait->name, sizeof(portrait->name));
	pthread_sigmask(SIG_SETMASK, NULL, &portrait->blocked);
	pthread_getattr_np(pthread_self(), &attr);
	pthread_attr_getstacksize(&attr, &portrait->stack_size);
	pthread_attr_destroy(&attr);
	meet(meeting);
}

/* Has every thread that the pool can have draw its portrait. */
static int draw_portraits(void *pool)
{
	struct quay_config config;
	int error = quay_pool_get_config(pool, &config);
	struct meeting meeting = { .parties = config.max_threads };

	for (int i = 0; i < meeting.parties && !error; i++)
		error = quay_submit(pool, sit_for_portrait, &meeting);
	return error ? error : call_drain(pool);
}

static void portray(struct quay_config config)
{
	struct quay_pool *pool = create(config);

	assert_ok(draw_portraits(pool));
	for (int id = 0; id < config.max_threads; id++)
		cr_assert(portraits[id].pool == pool);
	destroy(pool);
}

Test(workers, other_threads_belong_to_no_pool)
{
	portray(sized(1, 2));
	cr_assert(!quay_current_pool());
	assert_eq(quay_current_thread(), -1);
}

Test(workers, a_long_name_is_cut_so_that_the_id_survives)
{
	struct quay_config config = sized(0, MOST_WORKERS);

	config.name = "market-data-handler";
	portray(config);
	cr_assert_str_eq(portraits[0].name, "market-data-h-0");
	cr_assert_str_eq(portraits[11].name, "market-data--11");
}

Test(workers, have_the_stack_that_was_asked_for)
{
	struct quay_config config = sized(1, 2);

	config.stack_size = (3 << 20) + 1;
	portray(config);
	assert_le(3 << 20, portraits[1].stack_size);
	assert_le(portraits[1].stack_size, 4 << 20);
}

Test(workers, the_smallest_stack_is_enough_for_the_library)
{
	struct quay_config config = sized(1, 2);

	config.stack_size = 64 * 1024;
	portray(config);
}

Test(workers, keep_to_a_cpu_list_however_it_is_spaced)
{
	int cpu = allowed_cpu(allowed_cpus() - 1);
	struct quay_config config = sized(1, 2);
	char lists[3][32];

	snprintf(lists[0], sizeof(lists[0]), "%d", cpu);
	snprintf(lists[1], sizeof(lists[1]), " %d\n", cpu);
	snprintf(lists[2], sizeof(lists[2]), "%d - %d , %d \n", cpu, cpu, cpu);
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		config.cpus = lists[i];
		portray(config);
		for (int id = 0; id < 2; id++) {
			assert_eq(portraits[id].cpus, 1);
			assert_eq(portraits[id].first_cpu, cpu);
		}
	}
}

Test(workers, cpus_that_do_not_exist_fail_the_start)
{
	struct quay_config config = sized(0, 2);
	struct quay_pool *pool;

	config.cpus = "4000-4001";
	assert_eq(quay_pool_create(&config, &pool), -EINVAL);
	await_eq(new_thread_count(), 0);
}

Test(workers, are_pinned_to_the_cpus_in_turn)
{
	struct quay_config config = sized(2, 5);

	config.pin_threads = true;
	portray(config);
	for (int id = 0; id < 5; id++) {
		assert_eq(portraits[id].cpus, 1);
		assert_eq(portraits[id].first_cpu, allowed_cpu(id % allowed_cpus()));
	}
}

Test(workers, take_the_configured_policy_and_nice_value)
{
	struct quay_config config = sized(1, 2);
	int own = getpriority(PRIO_PROCESS, 0);

	config.sched_policy = SCHED_BATCH;
	config.nice = own < 19 ? own + 1 : own;
	portray(config);
	for (int id = 0; id < 2; id++) {
		assert_eq(portraits[id].policy, SCHED_BATCH);
		assert_eq(portraits[id].nice, config.nice);
	}
	assert_eq(getpriority(PRIO_PROCESS, 0), own);
}

static int draw_portraits_from_a_lowly_thread(void *pool)
{
	return pin_to_cpu(allowed_cpu(0)) || setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1) ||
	       sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 }) || draw_portraits(pool);
}

Test(workers, inherit_nothing_from_a_submitter)
{
	struct quay_pool *pool = create(sized(0, 3));

	assert_ok(on_a_new_thread(draw_portraits_from_a_lowly_thread, pool));
	for (int id = 0; id < 3; id++) {
		assert_eq(portraits[id].cpus, allowed_cpus());
		assert_eq(portraits[id].policy, SCHED_OTHER);
		assert_eq(portraits[id].nice, getpriority(PRIO_PROCESS, 0));
	}
	destroy(pool);
}

static struct quay_config real_time(void)
{
	struct quay_config config = sized(2, 2);

	config.sched_policy = SCHED_FIFO;
	config.sched_priority = 1;
	return config;
}

static int become_real_time(void *unused)
{
	(void)unused;
	return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 2 });
}

Test(workers, the_manager_outranks_real_time_ones)
{
	int tids[3], priorities = 0;

	if (on_a_new_thread(become_real_time, NULL) != 0)
		skip_test("this user may not use real-time priorities");

	struct quay_pool *pool = create(real_time());

	assert_jobs_meet(pool, 2);
	await_eq(new_threads(tids, 3), 3);
	for (int i = 0; i < 3; i++) {
		struct sched_param param;

		assert_ok(sched_getparam(tids[i], &param));
		assert_le(1, param.sched_priority);
		priorities += param.sched_priority;
	}
	assert_le(1 + 1 + 2, priorities);
	destroy(pool);
}

Test(workers, a_priority_that_is_not_allowed_fails_the_start)
{
	enum {
		NOBODY = 65534
	};
	struct quay_config config = real_time(), favoured = sized(2, 2);
	struct quay_pool *pool;
	uid_t user = geteuid();

	favoured.nice = -20;
	assert_ok(setrlimit(RLIMIT_RTPRIO, &(struct rlimit){ 0 }));
	assert_ok(setrlimit(RLIMIT_NICE, &(struct rlimit){ 0 }));
	assert_ok(seteuid(user ? user : NOBODY));
	assert_eq(quay_pool_create(&config, &pool), -EPERM);
	assert_eq(quay_pool_create(&favoured, &pool), -EACCES);
	assert_ok(seteuid(user));
	await_eq(new_thread_count(), 0);
}

Test(workers, block_every_asynchronous_signal_but_two)
{
	static const int open[] = { SIGPROF, SIGUSR2, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS };
	static const int blocked[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
		                       SIGALRM, SIGCHLD, SIGPIPE, SIGWINCH };
	struct quay_config config = sized(0, 1);

	catch_signal(SIGUSR2);
	config.interrupt_signal = SIGUSR2;
	portray(config);
	for (size_t i = 0; i < COUNT_OF(open); i++)
		assert_eq(sigismember(&portraits[0].blocked, open[i]), false);
	for (size_t i = 0; i < COUNT_OF(blocked); i++)
		assert_eq(sigismember(&portraits[0].blocked, blocked[i]), true);
	assert_eq(sigismember(&portraits[0].blocked, SIGRTMAX), true);
}

static atomic_int starts, exits;
static _Thread_local bool between_hooks;

static void on_start(int thread_id, void *user)
{
	between_hooks = thread_id == quay_current_thread() && user == &starts;
	tick(&starts);
}

static void on_exit_thread(int thread_id, void *user)
{
	if (between_hooks && thread_id == quay_current_thread() && user == &starts)
		tick(&exits);
	between_hooks = false;
}

static int id_if_between_hooks(void *unused)
{
	(void)unused;
	return between_hooks ? quay_current_thread() : -1;
}

Test(workers, hooks_frame_each_life_and_ids_are_used_again)
{
	struct quay_config config = sized(0, 4);

	config.on_thread_start = on_start;
	config.on_thread_exit = on_exit_thread;
	config.user = &starts;
	config.idle_timeout = QUAY_MS(1);

	struct quay_pool *pool = create(config);

	for (int round = 0; round < 10; round++) {
		int id = in_job(pool, id_if_between_hooks, NULL);

		assert_le(0, id);
		assert_le(id, 3);
		await_eq(new_thread_count(), 1);
	}
	assert_jobs_meet(pool, 4);
	assert_ok(call_stop(pool));
	assert_eq(ticks(&starts), stats(pool).threads_started);
	assert_eq(ticks(&exits), ticks(&starts));
	destroy(pool);
}
