/* What the kernel says of the workers: which of them want a CPU, and so whether one more would help. */
#pragma once

#include "os/atomic.h"

struct sched;
struct worker;

struct load {
	_Atomic uint64_t progress, progress_at; /* of the workers with permits */
	_Atomic uint64_t kernel_wait_since;     /* holders have been found waiting inside the kernel */
	_Atomic uint64_t shortest_overrun; /* the CPU time of those that have ended in this backlog, or 0 */
	_Atomic uint64_t start_gap, paced_until; /* the pace of starts after a crowd */
	_Atomic uint64_t next_crowd_check;
	_Atomic int awake_at_check, light_checks;
};

enum load_verdict {
	LOAD_HAS_ROOM,
	LOAD_HAD_SLEEPER,        /* room too, and a permit was retaken to make it */
	LOAD_HAS_ROOM_ELSEWHERE, /* a holder waits for the caller's CPU */
	LOAD_IS_FULL,
	LOAD_HAS_SPARE, /* full, and workers without a permit are ready to fill any gap */
};

/* Decides whether the caller should start as one more worker, and frees a permit for it. If far too many are
 * runnable, it has some park. */
enum load_verdict load_count(struct worker *self, bool cpu_seems_free, uint64_t now);

/* Whether one worker holds a permit, and has left its CPU in the middle of a job, with a permit still free.
 * To be sure takes longer than a wake-up does, so this is a guess. */
bool load_only_holder_seems_asleep(struct sched *sched, uint64_t now);

/* Whether another holder is awake, and it or a submitter wants the caller's CPU. It retakes the permits of
 * those that it finds asleep. */
bool load_holder_needs_this_cpu(struct worker *self);

/*
 * For a worker between jobs that has no permit. Jobs that block and then compute, or only say that they will
 * block, compute without one, and no standby sees them while every thread is busy or no permit is held. So
 * such workers count each other, and hold back new starts while they are a crowd.
 */
void load_check_for_crowd(struct worker *self);

/* False while it is too soon after a crowd for the standby to start. */
bool load_may_start(const struct sched *sched, uint64_t now);

void load_retake_any(struct sched *sched);
void load_note_new_backlog(struct sched *sched);
void load_note_overrun_ended(struct worker *self);
