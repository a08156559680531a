/* Making and unmaking pools. */
#include "pool/pool.h"

#include "os/memory.h"
#include "pool/config.h"
#include "pool/layer.h"
#include "pool/sampler.h"

#include <stdlib.h>
#include <string.h>

const char *quay_version(void)
{
	return QUAY_VERSION;
}

uint64_t quay_now(void)
{
	return clock_now();
}

void copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
	memset(to, 0, to_size);
	memcpy(to, from, MIN(to_size, from_size));
}

static void free_pool(struct quay_pool *pool)
{
	submitters_await_calls(&pool->sched.submitters);
	task_layer.destroy(pool);
	sched_destroy(&pool->sched);
	sampler_destroy(pool->sampler);
	leases_destroy(&pool->leases);
	lifecycle_destroy(&pool->lifecycle);
	settings_destroy(&pool->settings);
	pthread_mutex_destroy(&pool->control.mutex);
	free(pool);
}

static bool do_chores(struct sched *sched, uint64_t now, bool stopping, uint64_t *deadline)
{
	struct quay_pool *pool = pool_of(sched);

	if (pool->sampler)
		bring_forward(deadline, slips_trim(&pool->sampler->slips, now));
	return task_layer.chore(pool, now, stopping, deadline);
}

static int init_pool(struct quay_pool *pool, const struct quay_config *config)
{
	int error = fork_watch();

	pool->fork_generation = fork_generation();
	control_init(&pool->control);
	if (error || (error = settings_init(&pool->settings, config)) ||
	    (error = sched_init(&pool->sched, &pool->settings,
	                        (struct quay_job){ leases_fill_vacancy, pool })))
		return error;
	if ((error = sampler_create(&pool->sampler, &pool->settings.config, &pool->sched.bell)) ||
	    (error = task_layer.create(pool)))
		return error;
	settings_size_reserve(&pool->settings, atom_load(&pool->sched.permits.cpus, relaxed));
	pool->sched.chore = do_chores;
	config_apply_live(pool, config);
	return config->manual_start ? 0 : quay_pool_start(pool);
}

int quay_pool_create(const struct quay_config *config, struct quay_pool **pool)
{
	KEEP_ERRNO;
	struct quay_config whole;

	if (!pool)
		return -EINVAL;
	*pool = NULL;
	quay_config_init(&whole);
	if (config && (!config_widen(config, &whole) || quay_config_check(&whole)))
		return -EINVAL;

	struct quay_pool *fresh = memory_alloc_aligned(sizeof(*fresh));
	if (!fresh)
		return -ENOMEM;

	int error = init_pool(fresh, &whole);
	if (error)
		free_pool(fresh);
	else
		*pool = fresh;
	return error;
}

int quay_pool_destroy(struct quay_pool *pool)
{
	KEEP_ERRNO;

	if (!pool)
		return 0;

	int error = pool_check(pool);
	if (error || (error = lifecycle_stop_for_good(pool)))
		return error;
	free_pool(pool);
	return 0;
}
