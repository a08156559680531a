/*
 * A source is the tenant of a lease of one thread, and passes that place from worker to worker.
 *
 * To run a blocking job, the producer admits it and mails a ready worker the service of producing. That one
 * CAS is the whole hand-over: the lease's counts do not move, so it needs no lock. From then on the source
 * may be stopped and freed, so the old producer does not touch it again.
 */
#include "pool/submit.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct quay_source {
	struct tenant tenant;
	struct quay_source_ops ops;
	void *user;
	int stop_fd;
};

/* One call of produce. */
struct find {
	struct quay_source *source;
	enum quay_yield yield;
	struct quay_job job;
};

static void take_over(void *source);

static void produce(void *arg)
{
	struct find *find = arg;

	find->yield = find->source->ops.produce(find->source, &find->job, find->source->user);
}

/* True if another worker now produces, and the job is admitted for the caller to run. */
static bool place_blocking_job(struct quay_source *source, struct quay_job job)
{
	struct quay_pool *pool = source->tenant.lease->pool;
	int error = pool_try(pool, MAIL_SERVICE, (struct quay_job){ take_over, source });

	if (!error)
		return true;
	if (error != -EBUSY || (error = quay_submit(pool, job.fn, job.arg)))
		source->ops.refused(job, error, source->user);
	return false;
}

/* Gives the blocking job for which the caller was relieved, or a NULL one at the end of the source. */
static struct quay_job produce_until_relieved(struct quay_source *source, struct worker *self)
{
	const atomic_bool *closing = &source->tenant.lease->closing;

	/* There is no current worker in the child of a job that forked. */
	while (!atom_load(closing, relaxed) && current_worker) {
		struct find find = { .source = source };

		/* Each step is a job of its own, so that an interrupt never reaches the next. */
		worker_run_leased(self, (struct quay_job){ produce, &find }, closing);
		if (find.yield == QUAY_YIELD_END)
			break;
		if (find.yield == QUAY_YIELD_NON_BLOCKING && find.job.fn) {
			worker_run_leased(self, find.job, closing);
		} else if (find.yield == QUAY_YIELD_BLOCKING && find.job.fn) {
			if (place_blocking_job(source, find.job))
				return find.job;
		} else if (find.yield != QUAY_YIELD_AGAIN) {
			source->ops.refused(find.job, -EINVAL, source->user);
		}
	}
	return (struct quay_job){ 0 };
}

static NOINLINE void serve(struct tenant *tenant)
{
	struct worker *self = current_worker;
	struct quay_job job;

	/* If the thread exits, the next member of the lease produces. */
	pthread_cleanup_push(lease_leave_by_pthread_exit, tenant->lease);
	job = produce_until_relieved(container_of(tenant, struct quay_source, tenant), self);
	pthread_cleanup_pop(false);

	if (job.fn) {
		worker_set_lease(self, NULL);
		worker_run_admitted(self, job);
	} else if (current_worker) {
		lease_end_tenancy(tenant->lease);
	}
}

static void take_over(void *source)
{
	struct tenant *tenant = &((struct quay_source *)source)->tenant;

	worker_set_lease(current_worker, tenant->lease);
	serve(tenant);
}

static void give_notice(struct tenant *tenant)
{
	eventfd_write(container_of(tenant, struct quay_source, tenant)->stop_fd, 1);
}

static void destroy(struct tenant *tenant)
{
	struct quay_source *source = container_of(tenant, struct quay_source, tenant);

	close(source->stop_fd);
	free(source);
}

static int create(const struct quay_source_ops *ops, void *user, struct quay_source **source)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		return -errno;

	if (!(*source = malloc(sizeof(**source)))) {
		close(stop_fd);
		return -ENOMEM;
	}
	**source = (struct quay_source){ { serve, give_notice, destroy, NULL }, *ops, user, stop_fd };
	return 0;
}

int quay_source_start(struct quay_pool *pool, const char *name, const struct quay_source_ops *ops, void *user,
                      struct quay_source **source)
{
	KEEP_ERRNO;

	if (!source)
		return -EINVAL;
	*source = NULL;

	int error = ops && ops->produce && ops->refused ? create(ops, user, source) : -EINVAL;
	if (*source && (error = lease_to_tenant(pool, name, &(*source)->tenant))) {
		destroy(&(*source)->tenant);
		*source = NULL;
	}
	return error;
}

int quay_source_fd(const struct quay_source *source)
{
	int error = source ? pool_check(source->tenant.lease->pool) : -EINVAL;

	return error ? error : source->stop_fd;
}

int quay_source_stop(struct quay_source *source, uint64_t timeout)
{
	return source ? quay_lease_release(source->tenant.lease, timeout) : -EINVAL;
}
