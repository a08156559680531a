/*
 * For models whose threads are each one atomic block. `step` comes before every shared access, and is the only
 * place where others may run, so local statements cost no states. A rendezvous is what ends the atomicity.
 */
chan cpu = [0] of { bit };

active proctype kernel()
{
end:	do :: cpu ? _ od
}

#define step cpu ! 0

/* For accesses that only steer a guess. To split those off too takes minutes: `check MODEL.pml -DTHOROUGH`. */
#ifdef THOROUGH
#define minor_step step
#else
#define minor_step skip
#endif

#define when(condition, action) if :: condition -> action :: else fi
