/* What each pool keeps for tasks. */
#pragma once

#include "pool/slips.h"
#include "task/timers.h"

struct layer {
	struct slips cells;
	struct timers timers;
};
