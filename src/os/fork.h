/* Telling a forked child from its parent. */
#pragma once

#include "os/atomic.h"

extern _Atomic unsigned forks_seen;

/* Starts counting. Call it before anything that a child could inherit is made. */
int fork_watch(void);

/* 0 in the process that first called fork_watch(), and higher in each generation of children. */
static inline unsigned fork_generation(void)
{
	return atom_load(&forks_seen, relaxed);
}
