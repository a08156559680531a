/* A fence that one thread runs on behalf of all, so that the others need none. It interrupts their CPUs. */
#pragma once

#include <stdbool.h>

/* False if the system does not offer it. */
bool process_fence_enable(void);

/* Every thread of the process has run a full fence at some point during the call. */
void process_fence(void);
