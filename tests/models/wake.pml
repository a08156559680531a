/*
 * The wake check against workers that spin and park: scheduler.pml with two workers, one permit and two jobs.
 *
 * Guards:
 *   NO_SUBMIT_FENCE      run the wake check before the listing is visible
 *   NO_PARK_FENCE        take the last look before being visible as ready
 *   NO_LAST_LOOK         sleep without that look
 *   NO_SUCCESSOR         take a job without passing the wake check on
 *   NO_CLOSING           find a listing empty and leave it open, so that jobs join it unseen
 *   NO_SELF_AS_STANDBY   see a job, get no permit, and just park
 *   NO_SPINNER_GIVES_UP  see a job, get no permit, and spin on
 */
#define WORKERS 2
#define AT_START 2
#define AWAKE 1
#define BLOCKED 0
#define PERMITS 1
#define LANES 1
#define JOBS 2
#define TRIES 0
#define SPINS 1
#define YIELDS 1

#include "scheduler.pml"
