#include "task_flood.h"

#include <errno.h>

#include "check.h"
#include "pools.h"

static struct quay_group *group;
static struct quay_strand *strand;
static struct quay_port *port;

void task_flood_prepare(struct quay_pool *pool)
{
	assert_ok(quay_group_create(&group));
	assert_ok(quay_strand_create(pool, &strand));
	assert_ok(quay_port_create(&port));
}

static bool one_in(struct submitter *submitter, uint32_t chances)
{
	return random_below(&submitter->seed, chances) == 0;
}

static uint64_t short_time(struct submitter *submitter)
{
	return random_below(&submitter->seed, QUAY_US(300));
}

static int offer_task(struct submitter *submitter)
{
	struct quay_job job = ledger_issue(submitter->ledger);
	struct quay_task *task = ledger_task(submitter->ledger, job);

	task->group = one_in(submitter, 3) ? group : NULL;
	task->strand = one_in(submitter, 3) ? strand : NULL;
	task->port = one_in(submitter, 3) ? port : NULL;
	task->deadline = one_in(submitter, 8) ? quay_now() + short_time(submitter) : 0;

	int error = one_in(submitter, 8) ? quay_task_schedule(submitter->pool, task, short_time(submitter), 0)
	                                 : quay_task_submit(submitter->pool, task);

	if (ledger_record(job, error))
		return error;
	if (one_in(submitter, 8))
		quay_task_cancel(task);
	if (one_in(submitter, 1000))
		quay_group_cancel(group);
	return 1;
}

int offer_any_or_task(struct submitter *submitter)
{
	if (one_in(submitter, 32) && quay_port_dispatch(port) < 0)
		return -EINVAL;
	return one_in(submitter, 4) ? offer_task(submitter) : offer_any(submitter);
}

struct tally task_flood_end(struct flood *flood)
{
	struct quay_pool *pool = flood->submitters[0].pool;

	flood_halt(flood);
	assert_ok(call_stop(pool));
	assert_le(0, quay_port_dispatch(port));
	assert_ok(quay_port_destroy(port));
	assert_ok(quay_strand_destroy(strand));
	assert_ok(quay_group_destroy(group));
	assert_ok(quay_pool_start(pool));
	return flood_end(flood);
}
