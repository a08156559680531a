#include "sched/crew.h"

#include "os/probe.h"
#include "sched/internal.h"

const char CREW_LEASED[] = "leased", CREW_ALL[] = "all";

static struct worker *find_vacant_record(struct sched *sched)
{
	struct crew *crew = &sched->crew;
	int id = bitmap_first_absent(&crew->alive);

	if (id < worker_count(sched))
		return worker_at(sched, id);
	if (id == BITMAP_BITS || table_grow(&crew->workers, (uint32_t)id + 1) ||
	    worker_init(worker_at(sched, id), sched, id))
		return NULL;
	atom_store(&crew->records, id + 1, seq_cst);
	return worker_at(sched, id);
}

static int start_thread(struct worker *worker)
{
	struct sched *sched = worker->sched;
	const struct quay_config *config = &sched->settings->config;
	struct cpus pinned_to;
	struct thread_options options = {
		.stack_size = config->stack_size,
		.policy = config->sched_policy,
		.priority = config->sched_priority,
		.open_signal = config->interrupt_signal,
	};

	if (config->pin_threads) {
		pinned_to = cpus_nth(&sched->machine.cpus, worker->id);
		options.cpus = &pinned_to;
	}
	atom_store(&worker->view.stack_limit, 0, relaxed);
	bitmap_add(&sched->crew.starting, worker->id);

	int error = thread_create(&worker->thread, &options, worker_main, worker);
	if (error) {
		bitmap_remove(&sched->crew.starting, worker->id);
		return error;
	}
	atom_store(&worker->view.stack_limit, thread_stack_limit(worker->thread), relaxed);
	bitmap_add(&sched->crew.alive, worker->id);
	return 0;
}

int crew_spawn(struct sched *sched)
{
	struct worker *worker = find_vacant_record(sched);

	headcount_change(&sched->headcount, threads++);

	int error = worker ? start_thread(worker) : -ENOMEM;
	if (error) {
		headcount_change(&sched->headcount, threads--);
		atom_add(&sched->history.spawn_failures, 1, relaxed);
		return error;
	}
	PROBE(grow, worker->id);
	return 0;
}

void crew_pin_again(struct sched *sched)
{
	bitmap_for_each (id, &sched->crew.alive) {
		/* glibc takes a thread that has exited for the caller, so this goes by the kernel's id. */
		int tid = atom_load(&worker_at(sched, id)->tid, acquire);
		struct cpus cpu = cpus_nth(&sched->machine.cpus, id);

		if (tid && !bitmap_has(&sched->crew.ended, id))
			sched_setaffinity(tid, sizeof(cpu), cpu.sets);
	}
}

/* QUAY_FOREVER unless the worker is parked. A standby that is on duty is not idle. */
static uint64_t idle_since(const struct worker *worker)
{
	return mailbox_state(worker->mailbox) == MAIL_PARKED ? atom_load(&worker->idle_since, relaxed)
	                                                     : QUAY_FOREVER;
}

static bool has_expired(const struct worker *worker, uint64_t now)
{
	return time_add(idle_since(worker), atom_load(&worker->sched->limits.idle_timeout, relaxed)) <= now;
}

int crew_count_expired(const struct sched *sched, uint64_t now, uint64_t *first_idle_since)
{
	int expired = 0;

	bitmap_for_each (id, &sched->idle.parked) {
		expired += has_expired(worker_at(sched, id), now);
		bring_forward(first_idle_since, idle_since(worker_at(sched, id)));
	}
	return expired;
}

int crew_retire(struct sched *sched, uint64_t now, int count)
{
	int retired = 0;

	for (int id = worker_count(sched) - 1; id >= 0 && retired < count; id--) {
		struct worker *worker = worker_at(sched, id);

		if (has_expired(worker, now) && mailbox_retire(worker->mailbox)) {
			bitmap_remove(&sched->idle.parked, id);
			headcount_change(&sched->headcount, threads--);
			retired++;
		}
	}
	return retired;
}

void crew_join(struct sched *sched)
{
	struct crew *crew = &sched->crew;
	/* The destructors of a thread's own data may take any time. */
	bool waits = sched_headcount(sched).order == ORDER_DISMISS &&
	             bitmap_count(&crew->ended) == bitmap_count(&crew->alive);

	bitmap_for_each (id, &crew->ended) {
		if ((waits ? pthread_join : pthread_tryjoin_np)(worker_at(sched, id)->thread, NULL) == 0) {
			atom_store(&worker_at(sched, id)->tid, 0, relaxed);
			bitmap_remove(&crew->ended, id);
			bitmap_remove(&crew->alive, id);
		}
	}
}

struct worker *crew_worker(const struct sched *sched, int id)
{
	return id < worker_count(sched) ? worker_at(sched, id) : NULL;
}

struct crew_counts crew_count(const struct sched *sched)
{
	struct crew_counts counts = { 0 };

	for (int id = 0, count = worker_count(sched); id < count; id++) {
		const struct worker *worker = worker_at(sched, id);
		enum mail state = mailbox_state(worker->mailbox);

		counts.present += mail_is_present(state);
		counts.ready += mail_is_ready(state);
		counts.unleased_busy += state == MAIL_JOB || state == MAIL_WOKEN_WITH_JOB ||
		                        (state == MAIL_BUSY && !atom_load(&worker->lease, relaxed));
		counts.more_running +=
		        state == MAIL_BUSY ? atom_load(&worker->tally->more_running, relaxed) : 0;
	}
	return counts;
}

void crew_interrupt(const struct sched *sched, const void *which)
{
	for (int id = 0; id < worker_count(sched); id++) {
		struct worker *worker = worker_at(sched, id);
		/* The number first: if the worker has moved on since, the interrupt falls flat. */
		uint64_t job_number = interrupt_job_number(&worker->interrupt);
		const void *lease = worker_lease(worker);

		if (job_number_is_running(job_number) &&
		    (which == CREW_ALL || lease == which || atom_load(&worker->tag, seq_cst) == which ||
		     (which == CREW_LEASED && lease)))
			interrupt_send(&worker->interrupt, job_number);
	}
}
