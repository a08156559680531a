/*
 * Growth: scheduler.pml with one worker, a manager that may add a second, one permit and three jobs.
 *
 * Guards:
 *   NO_BELL         find nobody parked, and not ask the manager
 *   NO_GROWTH_TEST  skip the wake check when nobody is ready, although the pool may grow
 *   NO_LOOK_AGAIN   let the manager sleep on jobs that seem to have a thread each
 */
#define WORKERS 2
#define AT_START 1
#define AWAKE 0
#define BLOCKED 0
#define PERMITS 1
#define LANES 1
#define JOBS 3
#define TRIES 0
#define SPINS 0
#define YIELDS 0

#include "scheduler.pml"
