/*
 * A try against the standby: scheduler.pml with a holder that has blocked, two parked workers, two permits,
 * and one job in the queue. The standby may be handed a job while it has a call to answer.
 *
 * Guards:
 *   NO_CHECK_AFTER_MAIL  run a job that was handed over, and forget a call
 */
#define WORKERS 2
#define AT_START 2
#define AWAKE 0
#define BLOCKED 1
#define PERMITS 2
#define LANES 1
#define JOBS 1
#define TRIES 1
#define SPINS 0
#define YIELDS 1

#include "scheduler.pml"
