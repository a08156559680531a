#include "sched/crew.h"

#include "os/probe.h"

const char CREW_LEASED[] = "leased", CREW_ALL[] = "all";

static enum life life_of(const struct worker *worker)
{
	return atom_load(&worker->life, seq_cst);
}

static struct worker *find_vacant_record(struct sched *sched)
{
	struct roster_view view = roster_view(&sched->roster);

	for (int id = 0; id < view.count; id++)
		if (life_of(view.workers[id]) == LIFE_VACANT)
			return view.workers[id];
	if (view.count == BITMAP_BITS || roster_reserve(&sched->roster))
		return NULL;

	struct worker *worker = worker_create(sched, view.count);
	if (worker)
		roster_add(&sched->roster, worker);
	return worker;
}

static int start_thread(struct worker *worker, const struct cpus *cpus)
{
	const struct quay_config *config = &worker->sched->settings->config;
	struct cpus pinned_to;
	struct thread_options options = {
		.stack_size = config->stack_size,
		.policy = config->sched_policy,
		.priority = config->sched_priority,
		.open_signal = config->interrupt_signal,
	};

	if (config->pin_threads) {
		pinned_to = cpus_nth(cpus, worker->id);
		options.cpus = &pinned_to;
	}
	atom_store(&worker->tid, 0, relaxed);
	atom_store(&worker->life, LIFE_STARTING, seq_cst);

	int error = thread_create(&worker->thread, &options, worker_main, worker);
	if (error)
		atom_store(&worker->life, LIFE_VACANT, seq_cst);
	return error;
}

int crew_spawn(struct sched *sched, const struct cpus *cpus)
{
	struct worker *worker = find_vacant_record(sched);

	headcount_change(&sched->headcount, threads++);

	int error = worker ? start_thread(worker, cpus) : -ENOMEM;
	if (error) {
		headcount_change(&sched->headcount, threads--);
		atom_add(&sched->history.spawn_failures, 1, relaxed);
		return error;
	}
	PROBE(grow, worker->id);
	return 0;
}

static uint64_t idle_deadline(const struct worker *worker)
{
	return time_add(atom_load(&worker->idle_since, relaxed),
	                atom_load(&worker->sched->limits.idle_timeout, relaxed));
}

uint64_t crew_count(const struct sched *sched, uint64_t now, struct census *census)
{
	struct roster_view view = roster_view(&sched->roster);
	uint64_t next = time_add(now, atom_load(&sched->limits.idle_timeout, relaxed));

	for (int id = 0; id < view.count; id++) {
		const struct worker *worker = view.workers[id];

		if (life_of(worker) == LIFE_STARTING) {
			census->starting++;
			census->unscheduled += atom_load(&worker->tid, relaxed) == 0;
			continue;
		}

		enum mail state = idle_state(&worker->idler);
		census->ready += mail_is_ready(state);
		census->unscheduled +=
		        state == MAIL_BUSY && !worker_is_in_job(worker) && !worker_lease(worker);
		census->searching += state == MAIL_WOKEN || state == MAIL_NUDGED;
		if (state == MAIL_PARKED && idle_deadline(worker) <= now)
			census->expired++;
		else if (state == MAIL_PARKED)
			next = MIN(next, idle_deadline(worker));
	}
	return next;
}

int crew_retire(struct sched *sched, uint64_t now, int count)
{
	struct roster_view view = roster_view(&sched->roster);
	int retired = 0;

	for (int id = view.count - 1; id >= 0 && retired < count; id--) {
		struct worker *worker = view.workers[id];

		if (idle_deadline(worker) <= now && idle_retire(&worker->idler)) {
			headcount_change(&sched->headcount, threads--);
			retired++;
		}
	}
	return retired;
}

static struct crew_left join_ended(struct sched *sched, bool wait)
{
	struct roster_view view = roster_view(&sched->roster);
	struct crew_left left = { 0 };

	for (int id = 0; id < view.count; id++) {
		struct worker *worker = view.workers[id];
		enum life life = life_of(worker);

		/* The destructors of its thread-local data may take any time. */
		if (life == LIFE_ENDED &&
		    (wait ? pthread_join : pthread_tryjoin_np)(worker->thread, NULL) == 0) {
			atom_store(&worker->life, LIFE_VACANT, seq_cst);
			continue;
		}
		left.threads += life != LIFE_VACANT;
		left.ending += life == LIFE_ENDED;
	}
	return left;
}

struct crew_left crew_join(struct sched *sched)
{
	struct crew_left left = join_ended(sched, false);

	if (left.ending && left.ending == left.threads && sched_headcount(sched).order == ORDER_DISMISS)
		return join_ended(sched, true);
	return left;
}

bool crew_is_resting(const struct sched *sched)
{
	struct roster_view view = roster_view(&sched->roster);

	for (int id = 0; id < view.count; id++) {
		enum mail state = idle_state(&view.workers[id]->idler);

		if (state != MAIL_ABSENT && !mail_is_ready(state))
			return false;
	}
	return true;
}

void crew_interrupt(struct roster_view workers, const void *which)
{
	for (int id = 0; id < workers.count; id++) {
		struct worker *worker = workers.workers[id];
		/* The number first: if the worker has moved on since, the interrupt falls flat. */
		uint64_t job_number = interrupt_job_number(&worker->interrupt);
		const void *lease = worker_lease(worker);

		if (job_number_is_running(job_number) &&
		    (which == CREW_ALL || lease == which || (which == CREW_LEASED && lease)))
			interrupt_send(&worker->interrupt, job_number);
	}
}
