/*
 * The standby's duty: scheduler.pml with a holder that has blocked, two more workers, two permits and two
 * jobs. The standby is called, replaced, relieved and woken.
 *
 * Guards:
 *   NO_NEW_STANDBY       call only the worker that is named, even if it is busy
 *   NO_ANSWER_FENCE      look before the answer to a call is visible
 *   NO_CALLED_TEST       skip the wake check for a standby that has no call to answer
 *   NO_WATCHING          go off duty while jobs wait
 *   NO_OFF_DUTY          stay on duty with no job and no call
 *   NO_OFF_DUTY_CAS      go off duty although a call has come since the look
 *   NO_HANDOVER          give way to another standby without calling it
 */
#define WORKERS 2
#define AT_START 2
#define AWAKE 1
#define BLOCKED 1
#define PERMITS 2
#define LANES 1
#define JOBS 2
#define TRIES 0
#define SPINS 0
#define YIELDS 0

#include "scheduler.pml"
