/* More threads come and go than a 16-bit count can hold. */
#include "support.h"

SUITE_WITH_TIMEOUT(cycles, 600);

/* A round waits for the manager, which looks for idle threads only every few milliseconds. */
#define THREADS 128

Test(cycles, of_growth_and_shrinking_overflow_nothing)
{
	struct quay_config config = sized(0, THREADS);

	config.idle_timeout = 1;
	config.idle = QUAY_IDLE_PARK;
	config.stack_size = 128 * 1024;

	struct quay_pool *pool = create(config);

	while (stats(pool).threads_retired <= UINT16_MAX + THREADS) {
		assert_jobs_meet(pool, THREADS);
		await_eq(stats(pool).threads, 0);
	}
	await_eq(stats(pool).threads_retired, stats(pool).threads_started);
	assert_eq(stats(pool).peak_threads, THREADS);
	await_eq(new_thread_count(), 1);
	destroy(pool);
}
