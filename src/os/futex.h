/* Sleeping on a word of memory. */
#pragma once

#include "os/atomic.h"

/* Sleeps while *word is `expected`. It may return early; false means that the deadline has passed. */
bool futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t deadline);

/* Wakes all who sleep on the word. It does not touch the word, which may already have been freed. */
void futex_wake(_Atomic uint32_t *word);

/* Sleeps for the whole time, through signals too. */
void futex_nap(uint64_t time);
