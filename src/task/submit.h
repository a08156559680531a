/* A task's way in, for the rest of the layer. */
#pragma once

#include <quay/task.h>

/* As quay_task_submit(), but a refusal is not counted. */
int task_offer(struct quay_pool *pool, struct quay_task *task);
