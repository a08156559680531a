/* A task's way in. */
#pragma once

#include "pool/pool.h"
#include "task/record.h"

/* Queues a locked timer, and unlocks it. A stop does not refuse it; after another error it is still locked.
 */
int task_queue_timer(struct quay_task *task, uint32_t state);
