#include "sched/machine.h"

#include "os/cgroup.h"
#include "sched/internal.h"

/* A check reads a few files, which takes about 100 us. */
#define CHECK_INTERVAL QUAY_SEC(1)

static int spinners_allowed(const struct sched *sched, int quota)
{
	const struct settings *settings = sched->settings;
	const struct quay_config *config = &settings->config;
	int own = cpus_count(&sched->machine.cpus);
	/* A worker may have a CPU to itself while submitters run where its creator does. */
	int all = config->cpus ? cpus_count_union(&sched->machine.cpus, &settings->creator_cpus) : own;

	if (config->idle == QUAY_IDLE_PARK || MIN(all, quota) < 2)
		return 0;
	if (config->idle == QUAY_IDLE_ADAPTIVE)
		return 1;
	/* Submitters would be throttled with no quota left, and would starve behind real-time spinners. */
	return MIN(MIN(config->spin_threads, own),
	           MIN(quota - 1, all - policy_is_real_time(config->sched_policy)));
}

static void apply(struct sched *sched)
{
	int cpus = cpus_count(&sched->machine.cpus);
	int quota = cgroup_cpu_quota(CGROUP_MEMBERSHIP, CGROUP_MOUNT);

	atom_store(&sched->machine.cpu_count, cpus, relaxed);
	atom_store(&sched->permits.cpus, MIN(cpus, quota), relaxed);
	atom_store(&sched->idle.spin_places, spinners_allowed(sched, quota), relaxed);
	sched_trim_permits(sched);
}

void machine_init(struct sched *sched)
{
	sched->machine.cpus = sched->machine.home.wanted = sched->settings->cpus;
	apply(sched);
}

int machine_enter(struct sched *sched)
{
	struct machine *machine = &sched->machine;
	int error = thread_make_home(&machine->home, sched->settings->config.cpus);

	if (error || (error = cpus_of_this_thread(&machine->cpus)))
		return error;
	apply(sched);
	atom_store(&machine->next_check, deadline_after(CHECK_INTERVAL), relaxed);
	return 0;
}

void machine_check(struct sched *sched, uint64_t now)
{
	struct machine *machine = &sched->machine;
	struct cpus cpus;

	if (atom_load(&machine->next_check, seq_cst))
		return;
	atom_store(&machine->next_check, now + CHECK_INTERVAL, relaxed);
	if (cpus_of_this_thread(&cpus) == 0 && !cpus_are_equal(&cpus, &machine->cpus)) {
		machine->cpus = cpus;
		if (sched->settings->config.pin_threads)
			crew_pin_again(sched);
	}
	apply(sched);
}

bool machine_is_capped(const struct sched *sched)
{
	return permits_limit(&sched->permits) < machine_cpu_count(&sched->machine);
}

bool machine_can_trap_workers(const struct sched *sched)
{
	const struct quay_config *config = &sched->settings->config;

	return config->pin_threads && config->sched_policy == SCHED_FIFO &&
	       sched_headcount(sched).max > machine_cpu_count(&sched->machine);
}

/* A fixed pool with a CPU for each worker was sized by hand, and wants nothing to run beside its workers. */
static bool is_dedicated(const struct sched *sched)
{
	int max_threads = sched_headcount(sched).max;

	return atom_load(&sched->limits.min_threads, relaxed) == max_threads &&
	       max_threads <= atom_load(&sched->permits.cpus, relaxed);
}

void machine_remind(struct sched *sched, uint64_t now)
{
	uint64_t due = atom_load(&sched->machine.next_check, relaxed);

	if (likely(!due || now < due) || is_dedicated(sched))
		return;
	machine_ask(&sched->machine);
	sched_ring_manager(sched);
}
