#include "pool/lease.h"

#include "pool/pool.h"

#include <stdlib.h>
#include <string.h>

#define MAX_OWNER_LENGTH 255

#define WAKE_UP_ALLOWANCE QUAY_MS(100)

static bool is_closing(const struct quay_lease *lease)
{
	return atom_load(&lease->closing, relaxed);
}

static int missing_members(const struct quay_lease *lease)
{
	return is_closing(lease) ? 0 : lease->threads - atom_load(&lease->members, relaxed);
}

/* A worker that has taken a vacancy and is on its way may find none left, and then goes back. */
static void post_vacancies(struct quay_pool *pool)
{
	int missing = 0;

	for_each_lease (lease, &pool->leases)
		missing += missing_members(lease);
	headcount_change(&pool->sched.headcount, vacancies = (uint16_t)missing);
	if (missing)
		sched_ring_manager(&pool->sched);
}

static void change_budget(struct quay_pool *pool, int threads)
{
	struct sched *sched = &pool->sched;

	sched_resize(sched, sched_headcount(sched).max,
	             atom_load(&sched->limits.leased_threads, relaxed) + threads);
}

static void count_members(struct quay_lease *lease, int change)
{
	struct quay_pool *pool = lease->pool;

	atom_add(&pool->leases.members, change, relaxed);
	if (atom_add(&lease->members, change, relaxed) + change == 0 && is_closing(lease) &&
	    lease->in_budget) {
		lease->in_budget = false;
		change_budget(pool, -lease->threads);
	}
	control_notify(&pool->control);
}

static void close_lease(struct quay_lease *lease)
{
	/* Pairs with the fence in worker_run_leased(). */
	atom_store(&lease->closing, true, seq_cst);
	post_vacancies(lease->pool);
	count_members(lease, 0);
	event_signal(&lease->job_posted);
	if (lease->tenant)
		lease->tenant->give_notice(lease->tenant);
	crew_interrupt(&lease->pool->sched, lease);
}

void leases_revoke_all(struct quay_pool *pool)
{
	for_each_lease (lease, &pool->leases)
		if (!is_closing(lease))
			close_lease(lease);
}

/* ---- The members ---- */

static void leave(struct quay_lease *lease)
{
	worker_set_lease(current_worker, NULL);
	count_members(lease, -1);
}

NOINLINE void lease_leave_by_pthread_exit(void *arg)
{
	struct quay_lease *lease = arg;
	struct quay_pool *pool = lease->pool;

	control_lock(&pool->control);
	atom_sub(&lease->jobs, 1, relaxed);
	leave(lease);
	post_vacancies(pool);
	control_unlock(&pool->control);
}

void lease_end_tenancy(struct quay_lease *lease)
{
	struct control *control = &lease->pool->control;

	control_lock(control);
	close_lease(lease);
	atom_sub(&lease->jobs, 1, relaxed);
	leave(lease);
	control_unlock(control);
}

static void run_job(struct quay_lease *lease, struct quay_job job)
{
	pthread_cleanup_push(lease_leave_by_pthread_exit, lease);
	worker_run_leased(current_worker, job, &lease->closing);
	pthread_cleanup_pop(false);
}

/* Jobs that were accepted run, even in a closing lease. Gives the tenant, if the member is now its. */
static struct tenant *serve(struct quay_lease *lease)
{
	struct control *control = &lease->pool->control;

	while (lease->posted_count || !is_closing(lease)) {
		if (lease->tenant) {
			atom_add(&lease->jobs, 1, relaxed);
			return lease->tenant;
		}
		if (!lease->posted_count) {
			control_wait_on(control, &lease->job_posted, QUAY_FOREVER);
			continue;
		}

		struct quay_job job = lease->posted[--lease->posted_count];
		control_unlock(control);
		run_job(lease, job);
		control_lock(control);
		atom_sub(&lease->jobs, 1, relaxed);
	}
	leave(lease);
	return NULL;
}

void leases_fill_vacancy(void *arg)
{
	struct quay_pool *pool = arg;
	struct tenant *tenant = NULL;

	control_lock(&pool->control);
	for_each_lease (lease, &pool->leases) {
		if (missing_members(lease)) {
			worker_set_lease(current_worker, lease);
			count_members(lease, 1);
			tenant = serve(lease);
			break;
		}
	}
	control_unlock(&pool->control);
	if (tenant)
		tenant->serve(tenant);
}

/* ---- The owner ---- */

static struct quay_lease *create(struct quay_pool *pool, const char *owner, int threads)
{
	size_t jobs_size = (size_t)threads * sizeof(struct quay_job), owner_size = strlen(owner) + 1;
	struct quay_lease *lease = calloc(1, sizeof(*lease) + jobs_size + owner_size);

	if (lease) {
		lease->pool = pool;
		lease->owner = memcpy((char *)lease->posted + jobs_size, owner, owner_size);
		lease->threads = threads;
		lease->in_budget = true;
	}
	return lease;
}

/* The link that points to `lease`; for NULL, the end of the list. */
static _Atomic(struct quay_lease *) *link_to(struct leases *leases, const struct quay_lease *lease)
{
	_Atomic(struct quay_lease *) *link = &leases->first;

	while (atom_load(link, relaxed) != lease)
		link = &atom_load(link, relaxed)->next;
	return link;
}

static void destroy_tenant(struct quay_lease *lease)
{
	if (lease->tenant)
		lease->tenant->destroy(lease->tenant);
}

static int release(struct quay_lease *lease, uint64_t deadline)
{
	struct quay_pool *pool = lease->pool;

	close_lease(lease);
	while (atom_load(&lease->members, relaxed)) {
		/* Members without a job are as good as gone, so even a timeout of 0 waits for them. */
		if (atom_load(&lease->jobs, relaxed) && deadline_has_passed(deadline))
			return -ETIMEDOUT;

		uint64_t soon = deadline_after(REINTERRUPT_TIME);
		control_wait(&pool->control, atom_load(&lease->jobs, relaxed) ? MIN(deadline, soon) : soon);
		if (pool->settings.config.interrupt_signal && deadline_has_passed(soon))
			crew_interrupt(&lease->pool->sched, lease);
	}
	atom_store(link_to(&pool->leases, lease), atom_load(&lease->next, relaxed), release);
	destroy_tenant(lease);
	graveyard_add(&pool->leases.graveyard, &lease->retired);
	return 0;
}

static int acquire(struct quay_pool *pool, const char *owner, int threads, uint64_t deadline,
                   struct quay_lease **acquired)
{
	if (lifecycle_state(&pool->lifecycle) != QUAY_STARTED)
		return -ESHUTDOWN;
	if (threads >= sched_unleased_threads(&pool->sched))
		return -ENOSPC;

	struct quay_lease *lease = create(pool, owner, threads);
	if (!lease)
		return -ENOMEM;
	atom_store(link_to(&pool->leases, NULL), lease, release);
	change_budget(pool, threads);
	post_vacancies(pool);

	/* The timeout is for threads that are busy; those that are ready only have to wake up. */
	if (idle_wake_many(&pool->sched.idle, threads) == threads)
		deadline = MAX(deadline, deadline_after(WAKE_UP_ALLOWANCE));
	while (missing_members(lease) && control_wait(&pool->control, deadline))
		;

	int error = is_closing(lease) ? -ESHUTDOWN : missing_members(lease) ? -ETIMEDOUT : 0;
	if (error)
		release(lease, QUAY_FOREVER);
	else
		*acquired = lease;
	return error;
}

static int acquire_for(struct tenant *tenant, struct quay_pool *pool, const char *owner, int threads,
                       uint64_t timeout, struct quay_lease **lease)
{
	KEEP_ERRNO;

	if (!owner || strnlen(owner, MAX_OWNER_LENGTH + 1) > MAX_OWNER_LENGTH || threads < 1 || !lease)
		return -EINVAL;
	*lease = NULL;

	int error = pool_check(pool);
	if (error)
		return error;
	/* The manager, in a hook, would be waiting for itself to find the threads. */
	if (is_own_thread(&pool->sched) && !current_worker)
		return -EDEADLK;

	control_enter(&pool->control);
	error = acquire(pool, owner, threads, deadline_after(timeout), lease);
	if (!error && tenant) {
		(*lease)->tenant = tenant;
		event_signal(&(*lease)->job_posted);
	}
	control_leave(&pool->control);
	return error;
}

int quay_lease_acquire(struct quay_pool *pool, const char *owner, int threads, uint64_t timeout,
                       struct quay_lease **lease)
{
	return acquire_for(NULL, pool, owner, threads, timeout, lease);
}

int lease_to_tenant(struct quay_pool *pool, const char *owner, struct tenant *tenant)
{
	return acquire_for(tenant, pool, owner, 1, QUAY_FOREVER, &tenant->lease);
}

int quay_lease_run(struct quay_lease *lease, quay_fn fn, void *arg)
{
	int error = lease && fn ? pool_check(lease->pool) : -EINVAL;
	if (error)
		return error;

	struct control *control = &lease->pool->control;
	control_lock(control);
	if (is_closing(lease)) {
		error = -ESHUTDOWN;
	} else if (atom_load(&lease->jobs, relaxed) >= atom_load(&lease->members, relaxed)) {
		error = -EBUSY;
	} else {
		atom_add(&lease->jobs, 1, relaxed);
		lease->posted[lease->posted_count++] = (struct quay_job){ fn, arg };
		event_signal(&lease->job_posted);
	}
	control_unlock(control);
	return error;
}

int quay_lease_release(struct quay_lease *lease, uint64_t timeout)
{
	KEEP_ERRNO;
	int error = lease ? pool_check(lease->pool) : -EINVAL;
	if (error)
		return error;
	if (current_worker && worker_lease(current_worker) == lease)
		return -EDEADLK;

	struct control *control = &lease->pool->control;
	control_enter(control);
	error = release(lease, deadline_after(timeout));
	control_leave(control);
	return error;
}

void leases_destroy(struct leases *leases)
{
	for (struct quay_lease *lease = atom_load(&leases->first, relaxed), *next; lease; lease = next) {
		next = atom_load(&lease->next, relaxed);
		destroy_tenant(lease);
		free(lease);
	}
	graveyard_destroy(&leases->graveyard);
}
