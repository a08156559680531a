#include "pool/config.h"

#include "os/thread.h"
#include "pool/pool.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_MIN_THREADS 8
#define THREADS_PER_AUTO_RESERVED 10

static char *copy_name(const char *name)
{
	static _Atomic unsigned unnamed_pools;
	char numbered[sizeof("quay4294967295")];

	if (!name)
		snprintf(numbered, sizeof(numbered), "quay%u", atom_add(&unnamed_pools, 1, relaxed) + 1);
	return strdup(name ? name : numbered);
}

void settings_size_reserve(struct settings *settings, int cpus)
{
	const struct quay_config *config = &settings->config;
	int automatic = MAX(1, MIN(cpus, config->max_threads / THREADS_PER_AUTO_RESERVED));

	settings->reserve = config->reserved_threads == QUAY_AUTO ? automatic : config->reserved_threads;
}

int settings_init(struct settings *settings, const struct quay_config *config)
{
	settings->config = *config;
	settings->config.name = copy_name(config->name);
	settings->config.cpus = config->cpus ? strdup(config->cpus) : NULL;
	if (!settings->config.name || (config->cpus && !settings->config.cpus))
		return -ENOMEM;
	if (config->nice == QUAY_NICE_INHERIT)
		settings->config.nice = thread_nice();

	int error = cpus_of_this_thread(&settings->creator_cpus);
	settings->cpus = settings->creator_cpus;
	if (config->cpus) {
		cpus_parse(&settings->cpus, config->cpus);
		cpus_keep_present(&settings->cpus);
	}
	settings->timer_slack = thread_timer_slack();
	return error;
}

void settings_destroy(struct settings *settings)
{
	free((void *)settings->config.name);
	free((void *)settings->config.cpus);
}

void config_apply_live(struct quay_pool *pool, const struct quay_config *config)
{
	struct limits *limits = &pool->sched.limits;
	int min_threads = config->min_threads;

	if (min_threads == QUAY_AUTO)
		min_threads = MIN(DEFAULT_MIN_THREADS, config->max_threads);
	atom_store(&limits->min_threads, min_threads, relaxed);
	atom_store(&limits->low_threads_threshold, config->low_threads_threshold, relaxed);
	atom_store(&limits->spawn_threshold, config->spawn_threshold, relaxed);
	atom_store(&limits->max_evict_count, config->max_evict_count, relaxed);
	atom_store(&limits->idle_timeout, config->idle_timeout, relaxed);
	atom_store(&pool->sched.permits.parallelism, config->parallelism, relaxed);
	sched_resize(&pool->sched, config->max_threads, atom_load(&limits->leased_threads, relaxed));
}

static struct quay_config config_in_force(const struct quay_pool *pool)
{
	const struct limits *limits = &pool->sched.limits;
	struct quay_config config = pool->settings.config;

	config.min_threads = atom_load(&limits->min_threads, relaxed);
	config.max_threads = sched_headcount(&pool->sched).max;
	config.reserved_threads = pool->settings.reserve;
	config.low_threads_threshold = atom_load(&limits->low_threads_threshold, relaxed);
	config.spawn_threshold = atom_load(&limits->spawn_threshold, relaxed);
	config.max_evict_count = atom_load(&limits->max_evict_count, relaxed);
	config.idle_timeout = atom_load(&limits->idle_timeout, relaxed);
	config.parallelism = permits_limit(&pool->sched.permits);
	return config;
}

int quay_pool_get_config_sized(const struct quay_pool *pool, struct quay_config *config, size_t size)
{
	int error = config ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	struct control *control = (struct control *)&pool->control;
	control_lock(control);
	struct quay_config in_force = config_in_force(pool);
	((struct quay_pool *)pool)->reported_parallelism = in_force.parallelism;
	control_unlock(control);

	in_force.size = size;
	copy_sized(config, size, &in_force, sizeof(in_force));
	return 0;
}

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

/* What the pool resolved for itself may be given either way. */
static bool keeps_fixed_fields(const struct quay_config *wanted, const struct quay_config *fixed)
{
#define SAME(field) (wanted->field == fixed->field)
	return (!wanted->name || same_text(wanted->name, fixed->name)) &&
	       same_text(wanted->cpus, fixed->cpus) && (wanted->nice == QUAY_NICE_INHERIT || SAME(nice)) &&
	       SAME(manual_start) && SAME(reserved_threads) && SAME(queue_capacity) && SAME(max_queued) &&
	       SAME(idle) && SAME(spin_threads) && SAME(stack_size) && SAME(pin_threads) &&
	       SAME(sched_policy) && SAME(sched_priority) && SAME(interrupt_signal) && SAME(record_latency) &&
	       SAME(stall_timeout) && SAME(user) && SAME(on_thread_start) && SAME(on_thread_exit) &&
	       SAME(on_cancel) && SAME(on_stall);
#undef SAME
}

static int set_config(struct quay_pool *pool, struct quay_config wanted)
{
	const struct limits *limits = &pool->sched.limits;

	if (pool->settings.config.reserved_threads == QUAY_AUTO &&
	    wanted.reserved_threads == pool->settings.reserve)
		wanted.reserved_threads = QUAY_AUTO;
	if (quay_config_check(&wanted))
		return -EINVAL;
	/* To read the configuration, change another field and write it back must not stop the pool adapting.
	 */
	if (wanted.parallelism == pool->reported_parallelism)
		wanted.parallelism = atom_load(&pool->sched.permits.parallelism, relaxed);
	else
		pool->reported_parallelism = 0;
	if (!keeps_fixed_fields(&wanted, &pool->settings.config))
		return -EPERM;
	if (wanted.max_threads <= atom_load(&limits->leased_threads, relaxed))
		return -ENOSPC;
	config_apply_live(pool, &wanted);
	return 0;
}

int quay_pool_set_config(struct quay_pool *pool, const struct quay_config *config)
{
	struct quay_config wanted;
	int error = config_widen(config, &wanted) ? pool_check(pool) : -EINVAL;
	if (error)
		return error;

	control_lock(&pool->control);
	error = set_config(pool, wanted);
	control_unlock(&pool->control);
	return error;
}
