/* Leases, resizes and interrupts, racing with jobs. */
#include "scenarios.h"

#include <pthread.h>
#include <signal.h>
#include <sys/param.h>

static struct leased_jobs {
	int accepted, ended;
	struct sim_count started;
} leased_jobs;

static void serve_until_interrupted(void *unused)
{
	(void)unused;
	sim_count_add(&leased_jobs.started, 1);
	if (sim_one_in(2))
		sim_check(quay_sleep(QUAY_FOREVER) == -EINTR, "an endless sleep ended");
	leased_jobs.ended++;
	if (sim_one_in(12))
		pthread_exit(NULL);
}

static struct quay_lease *take_lease(struct rig *rig, int threads, uint64_t timeout)
{
	struct quay_lease *lease;

	rig->fewest_unleased = MIN(rig->fewest_unleased, rig_unleased(rig) - threads);

	int error = quay_lease_acquire(rig->pool, "sim", threads, timeout, &lease);
	sim_check(!error || (error == -ETIMEDOUT && timeout != QUAY_FOREVER) ||
	                  (error == -ESHUTDOWN && rig->may_be_stopping),
	          "acquiring a lease gave %d", error);
	if (error)
		return NULL;

	leased_jobs = (struct leased_jobs){ 0 };
	for (int jobs = sim_between(0, threads); jobs--;) {
		error = quay_lease_run(lease, serve_until_interrupted, NULL);
		sim_check(!error || (error == -ESHUTDOWN && rig->may_be_stopping), "a free lease gave %d",
		          error);
		leased_jobs.accepted += !error;
	}
	if (sim_one_in(2))
		sim_check(sim_count_reaches(&leased_jobs.started, leased_jobs.accepted, 0),
		          "a leased job had to wait");
	return lease;
}

static void return_lease(struct quay_lease *lease)
{
	if (!sim_one_in(3) || quay_lease_release(lease, 0) == -ETIMEDOUT)
		sim_check(quay_lease_release(lease, QUAY_FOREVER) == 0, "a lease was not released");
	sim_check(leased_jobs.ended == leased_jobs.accepted,
	          "a lease was released before its jobs had ended");
}

void act_as_tenant(void *arg)
{
	struct rig *rig = arg;

	maybe_pause();

	struct quay_lease *lease = take_lease(rig, sim_between(1, rig->config.max_threads - 1),
	                                      sim_pick(0, QUAY_US(30), QUAY_FOREVER, QUAY_FOREVER));
	maybe_pause();
	if (lease)
		return_lease(lease);
}

void scenario_leases(void)
{
	struct rig *rig = rig_draw(2, 4);
	struct cast cast = { 0 };

	rig_start(rig);
	cast_add(&cast, sim_between(0, 2), act_as_submitter, rig);
	cast_add(&cast, sim_one_in(6), act_as_observer, rig);
	if (sim_one_in(2)) {
		act_as_tenant(rig);
		cast_join(&cast);
	} else {
		int threads = sim_between(1, rig->config.max_threads - 1);
		struct quay_lease *lease = take_lease(rig, threads, QUAY_FOREVER);

		rig->leased = threads;
		cast_join(&cast);
		expect_jobs_to_end(rig);
		hold_barrier(rig);
		if (sim_one_in(2)) {
			return_lease(lease);
			rig->leased = 0;
		}
	}
	rig_finish(rig);
}

static void resize(struct rig *rig)
{
	struct quay_config *config = &rig->config;

	config->max_threads = sim_between(MAX(MAX(config->reserved_threads + 1, config->spin_threads), 1), 4);
	config->min_threads = sim_between(0, config->max_threads);
	config->idle_timeout = rig_draw_idle_timeout(rig);
	rig->most_threads = MAX(rig->most_threads, config->max_threads);
	rig->fewest_unleased = MIN(rig->fewest_unleased, config->max_threads);
	sim_note("resizes to %d to %d threads", config->min_threads, config->max_threads);
	sim_check(quay_pool_set_config(rig->pool, config) == 0, "a resize was refused");
}

void scenario_resize(void)
{
	struct rig *rig = rig_draw(1, 4);
	struct cast cast = { 0 };

	rig_start(rig);
	cast_add(&cast, sim_between(1, 2), act_as_submitter, rig);
	for (int changes = sim_between(1, 3); changes--;) {
		maybe_pause();
		resize(rig);
	}
	cast_join(&cast);
	if (sim_one_in(2)) {
		expect_jobs_to_end(rig);
		hold_barrier(rig);
	}
	rig_finish(rig);
}

/* ---- Interrupts ---- */

#define INTERRUPTIBLE_JOBS 4

/* Each call that finds a job may interrupt that one, and no other. */
static struct interrupts {
	int hits;
	int jobs_interrupted;
	int sleeper, latest;
	struct sim_count starts;
} interrupts;

static void look_for_interrupt(struct rig *rig)
{

	int fd = sim_one_in(2) ? quay_interrupt_fd() : -1;

	(void)rig;
	interrupts.latest = quay_current_thread();
	sim_count_add(&interrupts.starts, 1);
	if (sim_one_in(2))
		quay_sleep(QUAY_US(3));
	bool has_trace = sim_signal_is_pending() || (fd >= 0 && sim_is_readable(fd));

	bool interrupted = quay_interrupted();
	sim_check(interrupted || !has_trace, "an interrupt's signal or descriptor reached the next job");
	interrupts.jobs_interrupted += interrupted;
}

static void sleep_until_interrupted(struct rig *rig)
{
	interrupts.sleeper = quay_current_thread();
	sim_count_add(&rig->arrived, 1);
	sim_check(quay_sleep(QUAY_FOREVER) == -EINTR, "an endless sleep ended");
}

static void submit_interruptible_jobs(void *rig)
{
	for (int i = INTERRUPTIBLE_JOBS; i--;)
		offer(rig, BY_WAITING, 1, look_for_interrupt);
}

static void interrupt_jobs_as_they_start(void *arg)
{
	struct rig *rig = arg;

	for (int start = 1; start <= INTERRUPTIBLE_JOBS; start += sim_between(1, 2)) {
		sim_count_reaches(&interrupts.starts, start, SIM_FOREVER);
		interrupts.hits += quay_pool_interrupt(rig->pool, interrupts.latest) == 0;
	}
}

static void ignore_signal(int signal)
{
	(void)signal;
}

void scenario_interrupts(void)
{
	static bool has_handler;
	struct rig *rig = rig_draw(1, 2);
	struct cast cast = { 0 };

	if (!has_handler)
		has_handler = signal(SIGUSR1, ignore_signal) != SIG_ERR;
	interrupts = (struct interrupts){ 0 };
	rig->config.interrupt_signal = sim_one_in(2) ? SIGUSR1 : 0;
	rig_start(rig);
	cast_add(&cast, 1, submit_interruptible_jobs, rig);
	cast_add(&cast, sim_between(1, 2), interrupt_jobs_as_they_start, rig);
	cast_join(&cast);
	expect_jobs_to_end(rig);
	sim_check(interrupts.jobs_interrupted <= interrupts.hits, "%d interrupts reached %d jobs",
	          interrupts.hits, interrupts.jobs_interrupted);

	offer(rig, BY_WAITING, 1, sleep_until_interrupted);
	sim_check(sim_count_reaches(&rig->arrived, 1, rig_patience(rig)),
	          "no stranding: a job did not start");
	sim_check(quay_pool_interrupt(rig->pool, interrupts.sleeper) == 0, "a running job was not found");
	rig_finish(rig);
}
