/* The CPUs that a pool can get. Its cpuset and its quota may change at any time, and the pool follows them.
 */
#pragma once

#include "os/compiler.h"
#include "os/thread.h"
#include "sched/settings.h"

struct sched;

struct machine {
	CACHE_ALIGNED _Atomic uint64_t next_check; /* 0 while one is asked for */
	_Atomic int cpu_count;                     /* whatever the quota */

	/* The manager's. */
	struct cpus cpus;
	struct thread_home home; /* constant while there are workers */
};

/* On the thread that creates the pool. */
void machine_init(struct sched *sched);

/* For the manager, from which workers inherit: moves it to the pool's CPUs. */
int machine_enter(struct sched *sched);

/* For the manager: reads the machine again, if that was asked for. */
void machine_check(struct sched *sched, uint64_t now);

/* For workers with a moment to spare: asks for a check now and then. So an idle pool needs no timer for it.
 */
void machine_remind(struct sched *sched, uint64_t now);

/* Whether the pool may use fewer CPUs than it can see, so that a free one proves nothing. */
bool machine_is_capped(const struct sched *sched);

/* Pinned SCHED_FIFO workers that share a CPU never give way to each other. So the one that is woken may be
 * trapped behind a computation, while another CPU is free. */
bool machine_can_trap_workers(const struct sched *sched);

static inline void machine_ask(struct machine *machine)
{
	atom_store(&machine->next_check, 0, seq_cst);
}

static inline int machine_cpu_count(const struct machine *machine)
{
	return atom_load(&machine->cpu_count, relaxed);
}
