/* The defaults, and the rules that a configuration must keep. */
#include "os/thread.h"
#include "pool/config.h"
#include "pool/pool.h"

#include <signal.h>
#include <string.h>

#define MAX_NAME_LENGTH 255
#define MAX_JOBS ((size_t)1 << 28)
#define MIN_STACK_SIZE ((size_t)64 * 1024)
#define MIN_CONFIG_SIZE offsetof(struct quay_config, user)
#define MAX_CONFIG_SIZE 4096

/* One below the system's highest, which is the manager's. */
#define MAX_REAL_TIME_PRIORITY 98

void quay_config_init_sized(struct quay_config *config, size_t size)
{
	const struct quay_config defaults = {
		.size = size,
		.min_threads = QUAY_AUTO,
		.max_threads = 200,
		.reserved_threads = QUAY_AUTO,
		.low_threads_threshold = 1,
		.idle_timeout = QUAY_SEC(60),
		.queue_capacity = 8192,
		.max_queued = (size_t)1 << 20,
		.idle = QUAY_IDLE_ADAPTIVE,
		.spin_threads = 1,
		.sched_policy = SCHED_OTHER,
		.nice = QUAY_NICE_INHERIT,
		.parallelism = QUAY_AUTO,
	};

	if (config)
		copy_sized(config, size, &defaults, sizeof(defaults));
}

static bool within(long long value, long long lowest, long long highest)
{
	return value >= lowest && value <= highest;
}

static const char *widen(const struct quay_config *config, struct quay_config *whole)
{
	if (!config)
		return "config must not be NULL.";
	if (config->size < MIN_CONFIG_SIZE || config->size > MAX_CONFIG_SIZE)
		return "size must be as quay_config_init() sets it.";
	for (size_t byte = sizeof(*config); byte < config->size; byte++)
		if (((const char *)config)[byte])
			return "size covers a field that is set, and that this version of Quay does not "
			       "have.";
	quay_config_init(whole);
	memcpy(whole, config, MIN(config->size, sizeof(*whole)));
	whole->size = sizeof(*whole);
	return NULL;
}

bool config_widen(const struct quay_config *config, struct quay_config *whole)
{
	return !widen(config, whole);
}

static const char *check_name(const char *name)
{
	if (name && (!*name || strnlen(name, MAX_NAME_LENGTH + 1) > MAX_NAME_LENGTH))
		return "name must be NULL, or have from 1 to 255 bytes.";
	return NULL;
}

static const char *check_sizes(const struct quay_config *config)
{
	if (!within(config->max_threads, 1, BITMAP_BITS))
		return "max_threads must be from 1 to 32768.";
	if (!within(config->min_threads, QUAY_AUTO, config->max_threads))
		return "min_threads must be QUAY_AUTO, or from 0 to max_threads.";
	/* QUAY_AUTO gives a pool of one thread a reserve of one, and that must read back as valid. */
	if (!within(config->reserved_threads, QUAY_AUTO, MAX(1, config->max_threads - 1)))
		return "reserved_threads must be QUAY_AUTO, or from 0 to one less than max_threads.";
	if (config->parallelism < 1 && config->parallelism != QUAY_AUTO)
		return "parallelism must be QUAY_AUTO, or at least 1.";
	if (config->low_threads_threshold < 0)
		return "low_threads_threshold must not be negative.";
	if (config->spawn_threshold < 0)
		return "spawn_threshold must not be negative.";
	if (config->idle_timeout == 0)
		return "idle_timeout must be above 0; QUAY_FOREVER never shrinks the pool.";
	if (config->max_evict_count < 0)
		return "max_evict_count must not be negative; 0 means no limit.";
	if (config->queue_capacity > MAX_JOBS)
		return "queue_capacity must be at most 2^28.";
	if (config->max_queued > MAX_JOBS)
		return "max_queued must be at most 2^28.";
	return NULL;
}

static const char *check_cpus(const char *list)
{
	struct cpus cpus;

	if (!list)
		return NULL;
	if (!cpus_parse(&cpus, list))
		return "cpus must be NULL, or a list such as \"2-5,8\" of CPUs below 8192.";
	cpus_keep_present(&cpus);
	return cpus_count(&cpus) ? NULL : "cpus must name a CPU that this machine has.";
}

static const char *check_threads(const struct quay_config *config)
{
	int policy = config->sched_policy;

	if (!within(config->idle, QUAY_IDLE_ADAPTIVE, QUAY_IDLE_SPIN))
		return "idle must be QUAY_IDLE_ADAPTIVE, QUAY_IDLE_PARK or QUAY_IDLE_SPIN.";
	if (!within(config->spin_threads, config->idle == QUAY_IDLE_SPIN,
	            MIN(config->max_threads, MAX_SPIN_THREADS)))
		return "spin_threads must be from 1 to max_threads, and at most 256.";
	if (config->stack_size && !within((long long)config->stack_size, MIN_STACK_SIZE, INT64_MAX))
		return "stack_size must be 0, or at least 64 KiB.";
	if (!policy_is_real_time(policy) && policy != SCHED_OTHER && policy != SCHED_BATCH &&
	    policy != SCHED_IDLE)
		return "sched_policy must be SCHED_OTHER, SCHED_BATCH, SCHED_IDLE, SCHED_FIFO or SCHED_RR.";
	if (policy_is_real_time(policy) ? !within(config->sched_priority, 1, MAX_REAL_TIME_PRIORITY)
	                                : config->sched_priority != 0)
		return "sched_priority must be from 1 to 98 for a real-time policy, and otherwise 0.";
	if (config->nice != QUAY_NICE_INHERIT && !within(config->nice, -20, 19))
		return "nice must be QUAY_NICE_INHERIT, or from -20 to 19.";
	return check_cpus(config->cpus);
}

static const char *check_signal(int signal)
{
	struct sigaction action;

	if (signal && (sigaction(signal, NULL, &action) || action.sa_handler == SIG_DFL ||
	               action.sa_handler == SIG_IGN))
		return "interrupt_signal must be 0, or a signal for which the program has installed a "
		       "handler.";
	return NULL;
}

const char *quay_config_check(const struct quay_config *config)
{
	KEEP_ERRNO;
	struct quay_config whole;
	const char *fault = widen(config, &whole);

	if (fault || (fault = check_name(whole.name)) || (fault = check_sizes(&whole)) ||
	    (fault = check_threads(&whole)))
		return fault;
	return check_signal(whole.interrupt_signal);
}
