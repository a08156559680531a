/* Tasks for a flood: in a group, on a strand, through a port, timed, shed and cancelled, in every mix. */
#ifndef TESTS_TASK_FLOOD_H
#define TESTS_TASK_FLOOD_H

#include "flood.h"

/* Call it before the flood starts. There is one such flood at a time. */
void task_flood_prepare(struct quay_pool *pool);

/* Offers a task one time in four, and otherwise as offer_any(). */
int offer_any_or_task(struct submitter *submitter);

/* As flood_end(), after a restart of the pool that ends the timers. */
struct tally task_flood_end(struct flood *flood);

#endif
