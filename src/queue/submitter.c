#include "queue/submitter.h"

#include "os/memory.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
	OWNED_BY_POOL = 1,
	OWNED_BY_THREAD = 2
};

/* How often destroy looks whether a submit has returned; telling it would cost every call a fence. */
#define CALL_POLL_TIME QUAY_US(50)

THREAD_LOCAL struct submitter *thread_submitters[SUBMITTER_BUCKETS];

static pthread_key_t thread_exit_key;
static int setup_error;

static void disown(struct submitter *submitter, int owner)
{
	if (atom_and(&submitter->owners, ~owner, acq_rel) == owner)
		free(submitter);
}

static void disown_all_at_thread_exit(void *buckets)
{
	for (int i = 0; i < SUBMITTER_BUCKETS; i++) {
		struct submitter **first = (struct submitter **)buckets + i;

		for (struct submitter *submitter; (submitter = *first);) {
			*first = submitter->next_in_thread;
			disown(submitter, OWNED_BY_THREAD);
		}
	}
}

static void forget_all_in_forked_child(void)
{
	memset(thread_submitters, 0, sizeof(thread_submitters));
}

static void set_up_process(void)
{
	setup_error = pthread_key_create(&thread_exit_key, disown_all_at_thread_exit);
	if (!setup_error)
		setup_error = pthread_atfork(NULL, NULL, forget_all_in_forked_child);
}

int submitters_init(struct submitters *submitters, struct run_queue *queue, struct admission *admission,
                    uint32_t max_count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static _Atomic uint64_t last_serial;

	pthread_once(&once, set_up_process);
	submitters->serial = atom_add(&last_serial, 1, relaxed) + 1;
	submitters->queue = queue;
	submitters->admission = admission;
	atomic_init(&submitters->places_left, max_count);
	return -setup_error;
}

static void free_records_of_dead_pools(void)
{
	for (int i = 0; i < SUBMITTER_BUCKETS; i++) {
		for (struct submitter **link = &thread_submitters[i], *submitter; (submitter = *link);) {
			if (atom_load(&submitter->owners, acquire) & OWNED_BY_POOL) {
				link = &submitter->next_in_thread;
			} else {
				*link = submitter->next_in_thread;
				free(submitter);
			}
		}
	}
}

void submitters_await_calls(const struct submitters *submitters)
{
	for (struct submitter *submitter = atom_load(&submitters->all, acquire); submitter;
	     submitter = submitter->next_in_pool)
		while (atom_load(&submitter->in_call, acquire))
			futex_nap(CALL_POLL_TIME);
}

void submitters_destroy(struct submitters *submitters)
{
	struct submitter *all = atom_load(&submitters->all, acquire);

	for (struct submitter *next; all; all = next) {
		next = all->next_in_pool;
		disown(all, OWNED_BY_POOL);
	}
	free_records_of_dead_pools();
}

static struct submitter *adopt_orphan(struct submitters *submitters)
{
	struct submitter *submitter = atom_load(&submitters->all, acquire);

	for (; submitter; submitter = submitter->next_in_pool) {
		int owners = atom_load(&submitter->owners, relaxed);

		if (owners == OWNED_BY_POOL &&
		    atom_cas(&submitter->owners, &owners, OWNED_BY_POOL | OWNED_BY_THREAD, acquire, relaxed))
			break;
	}
	return submitter;
}

static struct submitter *create(struct submitters *submitters)
{
	bool has_place = atom_sub(&submitters->places_left, 1, relaxed) > 0;
	struct submitter *self = has_place ? memory_alloc_aligned(sizeof(*self)) : NULL;

	if (!self || run_queue_add_lane(submitters->queue, &self->lane) ||
	    occupancy_add_account(&submitters->admission->occupancy, &self->account, &self->lane.tail)) {
		atom_add(&submitters->places_left, 1, relaxed);
		free(self);
		return NULL;
	}
	self->pool_serial = submitters->serial;
	atomic_init(&self->owners, OWNED_BY_POOL | OWNED_BY_THREAD);
	self->next_in_pool = atom_load(&submitters->all, relaxed);
	while (!atom_cas(&submitters->all, &self->next_in_pool, self, release, relaxed))
		;
	return self;
}

static struct submitter *unlink_from_bucket(struct submitter **link, uint64_t pool_serial)
{
	while (*link && (*link)->pool_serial != pool_serial)
		link = &(*link)->next_in_thread;

	struct submitter *found = *link;
	if (found)
		*link = found->next_in_thread;
	return found;
}

struct submitter *submitter_attach(struct submitters *submitters)
{
	struct submitter **bucket = &thread_submitters[submitters->serial % SUBMITTER_BUCKETS];
	struct submitter *self = unlink_from_bucket(bucket, submitters->serial);

	if (!self) {
		KEEP_ERRNO;

		free_records_of_dead_pools();
		if (pthread_setspecific(thread_exit_key, thread_submitters))
			return NULL;
		if (!(self = adopt_orphan(submitters)) && !(self = create(submitters)))
			return NULL;
	}
	self->next_in_thread = *bucket;
	return *bucket = self;
}
