#include "task/pools.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct link pools = { &pools, &pools };
static int setup_error;

static void forget_in_forked_child(void)
{
	pthread_mutex_init(&lock, NULL);
	list_init(&pools);
	forget_pins();
}

static void watch_forks(void)
{
	setup_error = pthread_atfork(NULL, NULL, forget_in_forked_child);
}

int pools_add(struct quay_pool *pool)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	if (setup_error)
		return -setup_error;
	pthread_mutex_lock(&lock);
	pool->layer->pool = pool;
	pool->layer->is_listed = true;
	list_append(&pools, &pool->layer->in_pools);
	pthread_mutex_unlock(&lock);
	return 0;
}

/* It stays on the list until its visitors have left, since they go on from there. */
void pools_remove(struct quay_pool *pool)
{
	if (!pool->layer->pool)
		return;
	pthread_mutex_lock(&lock);
	pool->layer->is_listed = false;
	pthread_mutex_unlock(&lock);
	await_unpinned(PIN_POOL, pool);
	pthread_mutex_lock(&lock);
	list_remove(&pool->layer->in_pools);
	pthread_mutex_unlock(&lock);
}

void pools_visit(void (*visit)(struct quay_pool *pool, void *arg), void *arg)
{
	pthread_mutex_lock(&lock);
	for (struct link *link = pools.next; link != &pools; link = link->next) {
		struct layer *layer = container_of(link, struct layer, in_pools);
		if (!layer->is_listed)
			continue;

		_Atomic uint32_t *pins = pin(PIN_POOL, layer->pool);
		pthread_mutex_unlock(&lock);
		visit(layer->pool, arg);
		pthread_mutex_lock(&lock);
		unpin(pins);
	}
	pthread_mutex_unlock(&lock);
}
