/* A lock-free MPMC ring of non-zero 32-bit values. Its users make sure that it is never full. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ring;

/* Holds at least `entries`. NULL if there is no memory. */
struct ring *ring_create(uint32_t entries);
void ring_destroy(struct ring *ring);
uint32_t ring_capacity(const struct ring *ring);

/* Returns what ring_tail() gives for as long as this entry is the newest. */
uint32_t ring_put(struct ring *ring, uint32_t value);

/* The oldest value, or 0. */
uint32_t ring_get(struct ring *ring);

uint32_t ring_tail(const struct ring *ring);

/* For a caller that cannot afford the call, and loads it atomically. */
const uint32_t *ring_tail_address(const struct ring *ring);

/* Asks for the lines that a put and a ring_length() will need. `tail` is a guess. */
void ring_prefetch_put(const struct ring *ring, uint32_t tail);

/* Never 0 for a ring that held an entry throughout the call. */
uint32_t ring_length(const struct ring *ring);

/* Gives back the memory of the `count` spent entries before `tail`. No put of those may be unfinished,
 * and no new put may come round to them during the call. */
void ring_discard(struct ring *ring, uint32_t tail, uint32_t count);
