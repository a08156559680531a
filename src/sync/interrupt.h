/*
 * Interrupting one job of one worker, and never the next.
 *
 * The worker numbers its jobs, and an interrupt names a number, so the flag needs no clearing. A descriptor
 * and a signal cannot carry a number. For their sake a sender announces itself before it checks that the job
 * still runs, and a worker that finds such traces before its next job waits the sender out and wipes them.
 */
#pragma once

#include "os/compiler.h"
#include "sync/event.h"

#include <pthread.h>

#define NO_FD (-1)

struct interrupt {
	_Atomic uint64_t job_number; /* odd while a job runs */
	_Atomic uint64_t target;     /* the last job that was interrupted */
	_Atomic uint32_t senders;
	atomic_bool left_traces;
	struct event wake, sender_left;
	_Atomic int fd;
	int signal;
	pthread_t thread;
};

void interrupt_init(struct interrupt *interrupt, int signal);

/* ---- The worker ---- */

void interrupt_thread_begins(struct interrupt *self);
void interrupt_thread_ends(struct interrupt *self);
void interrupt_wipe_traces(struct interrupt *self);

static inline bool interrupt_can_leave_traces(const struct interrupt *self)
{
	return atom_load(&self->fd, relaxed) != NO_FD || self->signal;
}

/* Before each job, if interrupts can leave traces. There must have been a full fence since the last. */
static inline void interrupt_clean_up(struct interrupt *self)
{
	if (unlikely(atom_load(&self->senders, acquire) || atom_load(&self->left_traces, relaxed)))
		interrupt_wipe_traces(self);
}

static inline void interrupt_job_begins(struct interrupt *self)
{
	own_counter_add(&self->job_number, 1);
}

static inline void interrupt_job_ends(struct interrupt *self)
{
	own_counter_add(&self->job_number, 1);
}

bool interrupt_is_pending(const struct interrupt *self);

/* An eventfd, or a negative errno. */
int interrupt_fd(struct interrupt *self);

/* 0 at the deadline, or -EINTR. */
int interrupt_sleep(struct interrupt *self, uint64_t deadline);

/* ---- Anybody ---- */

static inline uint64_t interrupt_job_number(const struct interrupt *interrupt)
{
	return atom_load(&interrupt->job_number, seq_cst);
}

static inline bool job_number_is_running(uint64_t number)
{
	return number & 1;
}

static inline bool interrupt_was_sent(const struct interrupt *interrupt, uint64_t job_number)
{
	return atom_load(&interrupt->target, seq_cst) == job_number;
}

/* False if that job is not running. Lock-free. */
bool interrupt_send(struct interrupt *interrupt, uint64_t job_number);
