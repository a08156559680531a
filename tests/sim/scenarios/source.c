/* A source whose producing passes from thread to thread, and must go on while its jobs block. */
#include "scenarios.h"

#include <pthread.h>

static struct books {
	struct rig *rig;
	int to_yield, yielded, started, refused;
	bool is_producing, is_stopped;
	struct sim_count ran_dry;
	char state; /* watched for races */
} books;

static void quick_job(void *unused)
{
	(void)unused;
	books.started++;
	if (sim_one_in(12))
		pthread_exit(NULL);
}

static void blocking_job(void *unused)
{
	(void)unused;
	books.started++;
	wait_at_gate(books.rig);
}

static enum quay_yield produce(struct quay_source *source, struct quay_job *job, void *user)
{
	(void)source, (void)user;
	sim_check(!books.is_producing && !books.is_stopped, "produce was called when it must not be");
	books.is_producing = true;
	sim_write(&books.state);
	sim_work(100);
	if (books.yielded == books.to_yield) {
		sim_count_add(&books.ran_dry, 1);
		if (sim_one_in(2))
			quay_sleep(QUAY_FOREVER);
		books.is_producing = false;
		return QUAY_YIELD_END;
	}
	books.is_producing = false;
	books.yielded++;
	*job = (struct quay_job){ sim_one_in(3) ? quick_job : blocking_job, NULL };
	return job->fn == quick_job ? QUAY_YIELD_NON_BLOCKING : QUAY_YIELD_BLOCKING;
}

static void refused(struct quay_job job, int error, void *user)
{
	(void)user;
	sim_check(job.fn == blocking_job &&
	                  (error == -EAGAIN || (error == -ESHUTDOWN && books.rig->may_be_stopping)),
	          "a source's job was refused with %d", error);
	books.refused++;
}

void scenario_source(void)
{
	struct rig *rig = rig_draw(2, 4);
	struct quay_source *source;
	struct cast cast = { 0 };

	books = (struct books){ .rig = rig, .to_yield = sim_between(1, 5) };
	rig->config.on_cancel = NULL;
	rig->has_other_work = true;
	rig_start(rig);
	sim_check(quay_source_start(rig->pool, "sim", &(struct quay_source_ops){ produce, refused }, NULL,
	                            &source) == 0,
	          "a source did not start");
	if (sim_one_in(2))
		sim_check(sim_count_reaches(&books.ran_dry, 1, rig_patience(rig)),
		          "no stranding: a source waits behind its jobs");
	else
		cast_add(&cast, sim_one_in(2), act_as_stopper, rig);
	cast_add(&cast, sim_one_in(3), act_as_submitter, rig);
	maybe_pause();
	sim_check(quay_source_stop(source, QUAY_FOREVER) == 0, "a source did not stop");
	books.is_stopped = true;
	sim_count_add(&rig->gate, 1);
	cast_join(&cast);
	sim_check(quay_pool_drain(rig->pool, QUAY_FOREVER) == 0 &&
	                  books.started + books.refused == books.yielded,
	          "exactly once: of a source's %d jobs, %d ran and %d were refused", books.yielded,
	          books.started, books.refused);
	rig_finish(rig);
}
