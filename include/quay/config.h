/** @file
 * How a pool is sized, where its threads run and whom it tells about them.
 */
#ifndef QUAY_CONFIG_H
#define QUAY_CONFIG_H

#include <quay/base.h>

/** Lets the pool choose `min_threads`, `reserved_threads` or `parallelism`. */
#define QUAY_AUTO (-1)
/** For `nice`: that of the thread that creates the pool. */
#define QUAY_NICE_INHERIT INT32_MIN

/** What a worker does when it runs out of jobs. */
enum quay_idle {
	QUAY_IDLE_ADAPTIVE, /**< Spin only while jobs come often, then park. */
	QUAY_IDLE_PARK,     /**< Never spin. */
	QUAY_IDLE_SPIN,     /**< `spin_threads` ready workers poll and never park. */
};

/** A pool's settings. Start from quay_config_init(). Live fields can change while the pool runs. */
struct quay_config {
	/** Set by quay_config_init(). */
	size_t size;
	/** From 1 to 255 bytes. Threads are "<name>-<id>", cut so that the id survives. Default: "quay1"...
	 */
	const char *name;
	/** Leave the pool stopped until quay_pool_start(). Default: false. */
	bool manual_start;
	/** Threads that never retire; 0 is legal. Live. Default: #QUAY_AUTO, min(8, `max_threads`). */
	int min_threads;
	/** From 1 to 32768. A pool created with 1 runs jobs in exact order. Live. Default: 200. */
	int max_threads;
	/** Threads kept ready for quay_try_execute(); fewer than `max_threads`. A count is filled at start.
	 * Default: #QUAY_AUTO, max(1, min(CPUs, `max_threads` / 10)), filled at the first try and lapsing
	 * after `idle_timeout` without one. */
	int reserved_threads;
	/** See quay_stats::low_on_threads. Live. Default: 1. */
	int low_threads_threshold;
	/** With no more jobs waiting than this, grow only if they stand still. Live. Default: 0. */
	int spawn_threshold;
	/** How long a surplus thread idles before it retires; #QUAY_FOREVER never shrinks, and 0 is refused.
	 * Live. Default: 60 s. */
	uint64_t idle_timeout;
	/** The most threads that retire per `idle_timeout`. Live. Default: 0, no limit. */
	int max_evict_count;
	/** Room for this many jobs is allocated up front, and more on demand. At most 2^28. Default: 8192. */
	size_t queue_capacity;
	/** Jobs accepted beyond one per unleased thread. At most 2^28. Default: 2^20. */
	size_t max_queued;
	/** Default: #QUAY_IDLE_ADAPTIVE. */
	enum quay_idle idle;
	/** Workers that poll under #QUAY_IDLE_SPIN, as far as the CPUs and the quota allow. Default: 1. */
	int spin_threads;
	/** In bytes, at least 64 KiB. Default: 0, the system's. */
	size_t stack_size;
	/** Such as "2-5,8", as `taskset -c` takes it, with at least one CPU that exists. Default: NULL, those
	 * of the creating thread. */
	const char *cpus;
	/** Give each worker one CPU of `cpus`, in turn. Default: false. */
	bool pin_threads;
	/** As for sched_setscheduler(2). Default: `SCHED_OTHER`. */
	int sched_policy;
	/** As for sched_setscheduler(2). Default: 0. */
	int sched_priority;
	/** From -20 to 19. Default: #QUAY_NICE_INHERIT. */
	int nice;
	/** Also sent to a job that is interrupted, to break a blocking system call. The program installs
	 * its handler, without `SA_RESTART`, before it creates the pool. Default: 0, none. */
	int interrupt_signal;
	/** Sample queue wait and run time into histograms, for which submit reads the clock. Default: false.
	 */
	bool record_latency;
	/** `on_stall` hears once of each unleased job that runs longer. Default: 0, off. */
	uint64_t stall_timeout;
	/** Passed to the hooks below. */
	void *user;
	/** Called on each worker before its first job, which may be waiting for it. */
	void (*on_thread_start)(int thread_id, void *user);
	/** Called on each worker after its last job. */
	void (*on_thread_exit)(int thread_id, void *user);
	/** Receives each job that quay_pool_abort() takes off the queue. */
	void (*on_cancel)(struct quay_job job, void *user);
	/** Called on the pool's manager thread, so it must not block. */
	void (*on_stall)(int thread_id, struct quay_job job, uint64_t running_for, void *user);
	/** About how many jobs compute at once, at least 1; blocked and leased ones do not count. From
	 * `max_threads` up, the pool grows whenever a job waits, as Jetty does. Live. Default: #QUAY_AUTO,
	 * which follows the CPUs and the quota. */
	int parallelism;
};

/** See quay_config_init(). */
QUAY_API void quay_config_init_sized(struct quay_config *config, size_t size);

/** Fills `config` with the defaults. */
static inline void quay_config_init(struct quay_config *config)
{
	quay_config_init_sized(config, sizeof(*config));
}

/** NULL if `config` is valid, else a static sentence that names the field and the rule. */
QUAY_API const char *quay_config_check(const struct quay_config *config);

#endif
