#include "ledger.h"

#include <pthread.h>
#include <string.h>
#include <sys/param.h>

/* The manager waits so long for each thread that spawn_threshold holds back. */
#define STANDSTILL_ALLOWANCE QUAY_MS(12)

static void ignore_stall(int thread_id, struct quay_job job, uint64_t running_for, void *user)
{
	(void)thread_id, (void)job, (void)running_for, (void)user;
}

/* A spinner above the floor has the manager look at each timeout, so a short one would never let it rest. */
uint64_t rig_draw_idle_timeout(const struct rig *rig)
{
	if (rig->config.idle == QUAY_IDLE_SPIN)
		return sim_pick(QUAY_FOREVER, QUAY_SEC(60));
	return sim_pick(QUAY_FOREVER, QUAY_FOREVER, QUAY_SEC(60), QUAY_MS(1), QUAY_US(40));
}

struct rig *rig_draw(int fewest_threads, int most_threads)
{
	static struct rig rigs[2];
	static _Thread_local int drawn;
	struct rig *rig = &rigs[drawn++];
	struct quay_config *config = &rig->config;

	memset(rig, 0, offsetof(struct rig, jobs));
	rig->cpus = (int)sim_pick(1, 2, 2, 4);
	quay_config_init(config);
	config->name = "sim";
	config->user = rig;
	config->max_threads = sim_between(fewest_threads, most_threads);
	config->min_threads = sim_between(0, config->max_threads);
	config->reserved_threads = sim_one_in(3) ? sim_between(0, config->max_threads - 1) : QUAY_AUTO;
	config->parallelism = sim_one_in(4) ? sim_between(1, 4) : QUAY_AUTO;
	config->spawn_threshold = sim_one_in(16);
	config->max_evict_count = sim_one_in(8);
	config->max_queued = sim_pick(0, 1, 3, 12, 4000, 4000);
	config->queue_capacity = sim_pick(0, 16, 600);
	config->idle = (enum quay_idle)sim_pick(QUAY_IDLE_ADAPTIVE, QUAY_IDLE_ADAPTIVE, QUAY_IDLE_PARK,
	                                        QUAY_IDLE_SPIN, QUAY_IDLE_SPIN);
	config->idle_timeout = rig_draw_idle_timeout(rig);
	config->spin_threads = sim_between(1, MIN(2, config->max_threads));
	config->record_latency = sim_one_in(8);
	config->on_cancel = sim_one_in(4) ? NULL : ledger_cancel;
	config->stall_timeout = sim_one_in(16) ? QUAY_MS(20) : 0;
	config->on_stall = ignore_stall;
	return rig;
}

void rig_start(struct rig *rig)
{
	const struct quay_config *config = &rig->config;

	sim_note("creates a pool: %d to %d threads on %d CPUs, parallelism %d, reserve %d, max_queued %zu, "
	         "idle mode %d, timeout %lu",
	         config->min_threads, config->max_threads, rig->cpus, config->parallelism,
	         config->reserved_threads, config->max_queued, config->idle, config->idle_timeout);
	rig->most_threads = rig->fewest_unleased = config->max_threads;
	sim_set_cpus(rig->cpus);
	sim_check(quay_pool_create(config, &rig->pool) == 0, "the pool was not created");
}

uint64_t rig_patience(const struct rig *rig)
{
	return PATIENCE +
	       (rig->config.spawn_threshold ? (uint64_t)rig->most_threads * STANDSTILL_ALLOWANCE : 0);
}

int rig_unleased(const struct rig *rig)
{
	return rig->config.max_threads - rig->leased;
}

struct quay_stats rig_stats(const struct rig *rig)
{
	struct quay_stats stats;

	sim_check(quay_pool_stats(rig->pool, &stats) == 0, "there are no statistics");
	sim_check(stats.threads == stats.ready_threads + stats.leased_threads + stats.utilized_threads &&
	                  stats.idle_threads >= 0 && stats.utilized_threads >= 0 &&
	                  stats.threads <= rig->most_threads &&
	                  stats.completed + stats.cancelled + stats.queued <= stats.submitted,
	          "the gauges do not add up");
	return stats;
}

/* ---- A pool at rest ---- */

/* The pool takes exactly its bound, whatever credit idle submitters hold, and starts one job on each thread.
 */
static void expect_exact_capacity(struct rig *rig)
{
	int threads = rig_unleased(rig), bound = threads + (int)rig->config.max_queued;
	bool fills = bound < 20;
	int taken = 0;

	/* A cancelled task keeps its place until a worker reaches it. */
	sim_settle(rig->has_other_work ? rig_patience(rig) : 0);
	rig->gate.value = rig->arrived.value = 0;
	while (taken < (fills ? bound + 1 : threads) && offer(rig, BY_SUBMIT, 1, wait_at_gate) == 0)
		taken++;
	sim_check(taken == (fills ? bound : threads), "bounded: a pool for %d jobs took %d", bound, taken);
	sim_check(sim_count_reaches(&rig->arrived, threads, rig_patience(rig)),
	          "no stranding: %d blocking jobs have started on %d threads", rig->arrived.value, threads);
	sim_count_add(&rig->gate, 1);
}

static void expect_quiet(struct rig *rig)
{
	const struct quay_config *config = &rig->config;
	bool shrinks = config->idle_timeout != QUAY_FOREVER;

	sim_check(sim_settle(2 * LONGEST_DELAY + (shrinks ? 10 * config->idle_timeout : 0)) ||
	                  (shrinks && config->idle == QUAY_IDLE_SPIN),
	          "quiet when idle: a thread still has a timeout");

	int spinners = config->idle == QUAY_IDLE_SPIN ? config->spin_threads : 0;
	int floor = MAX(config->min_threads, rig->leased + MAX(config->reserved_threads, 0));
	int threads = rig_stats(rig).threads;
	sim_check(threads >= MIN(floor, config->max_threads) &&
	                  threads <= (shrinks ? MAX(floor, rig->leased + spinners) : config->max_threads),
	          "quiet when idle: %d threads are left, for a floor of %d", threads, floor);
}

void rig_finish(struct rig *rig)
{
	if (sim_one_in(3)) {
		sim_check(quay_pool_drain(rig->pool, QUAY_FOREVER) == 0, "a drain failed");
		expect_books_to_balance(rig);
	}
	if (!rig->may_be_stopping && !sim_one_in(4)) {
		expect_jobs_to_end(rig);
		if (sim_one_in(3))
			expect_quiet(rig);
		if (sim_one_in(3))
			expect_exact_capacity(rig);
	}
	rig_destroy(rig);
}

void rig_destroy(struct rig *rig)
{
	rig->may_be_stopping = true;
	sim_check(quay_pool_destroy(rig->pool) == 0, "the pool was not destroyed");
	rig->pool = NULL;
	expect_books_to_balance(rig);
}

/* ---- Bodies ---- */

void do_nothing(struct rig *rig)
{
	(void)rig;
}

static void arrive(struct rig *rig)
{
	sim_count_add(&rig->arrived, 1);
	if (sim_one_in(4))
		quay_will_block();
}

void wait_at_gate(struct rig *rig)
{
	arrive(rig);
	sim_count_reaches(&rig->gate, 1, SIM_FOREVER);
}

void meet(struct rig *rig)
{
	arrive(rig);
	sim_count_reaches(&rig->arrived, rig->barrier_size, SIM_FOREVER);
}

static void offer_anyhow(struct rig *rig)
{
	enum way way = (enum way)sim_pick(BY_SUBMIT, BY_SUBMIT, BY_SUBMIT, BY_WAITING, BY_WAITING_BRIEFLY,
	                                  BY_BATCH, BY_TRY);

	offer(rig, way, way == BY_BATCH ? sim_between(1, 3) : 1, do_anything);
}

void do_anything(struct rig *rig)
{
	int choice = sim_between(1, 40);

	if (choice <= 6)
		sim_work(sim_pick(QUAY_US(1), QUAY_US(15), QUAY_US(700)));
	else if (choice <= 10)
		sim_sleep(sim_pick(QUAY_US(5), QUAY_MS(2)));
	else if (choice <= 16)
		offer_anyhow(rig);
	else if (choice == 17)
		pthread_exit(NULL);
	else if (choice <= 19)
		quay_will_block();
}

/* ---- Actors ---- */

void cast_add(struct cast *cast, int count, void (*actor)(void *rig), struct rig *rig)
{
	while (count--)
		cast->threads[cast->count++] = sim_spawn(actor, rig);
}

void cast_join(struct cast *cast)
{
	while (cast->count)
		sim_join(cast->threads[--cast->count]);
}

void maybe_pause(void)
{
	if (sim_one_in(4))
		sim_sleep(sim_pick(100, QUAY_US(2), QUAY_US(20), QUAY_US(40), QUAY_MS(1)));
}

void act_as_submitter(void *rig)
{
	for (int offers = sim_between(1, 5); offers--;) {
		maybe_pause();
		offer_anyhow(rig);
	}
}

void act_as_observer(void *arg)
{
	struct rig *rig = arg;
	struct quay_thread_info threads[4];
	struct quay_stats first = rig_stats(rig);

	sim_check(quay_pool_threads(rig->pool, threads, 4) >= 0, "the threads were not listed");
	maybe_pause();

	struct quay_stats second = rig_stats(rig);
	sim_check(second.submitted >= first.submitted && second.completed >= first.completed &&
	                  second.rejected >= first.rejected,
	          "a counter fell");
}
