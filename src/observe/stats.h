/* Snapshots of a pool, for the calls that present them. */
#pragma once

#include "pool/pool.h"

/* Both must be called inside an RCU read. */
struct quay_stats stats_take(const struct quay_pool *pool);

/* False if the record has no working thread. */
bool stats_describe_worker(const struct worker *worker, struct quay_thread_info *info);
