/* All that a test needs. Each test runs in a process of its own, so static variables start at zero. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <errno.h>

#include "check.h"
#include "computing.h"
#include "flood.h"
#include "gate.h"
#include "ledger.h"
#include "machine.h"
#include "pools.h"
#include "seam.h"
#include "task_flood.h"
#include "threads.h"

#endif
