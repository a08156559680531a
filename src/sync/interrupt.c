#include "sync/interrupt.h"

#include "os/clock.h"
#include "os/thread.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

void interrupt_init(struct interrupt *interrupt, int signal)
{
	atomic_init(&interrupt->fd, NO_FD);
	interrupt->signal = signal;
}

void interrupt_thread_begins(struct interrupt *self)
{
	self->thread = pthread_self();
}

void interrupt_wipe_traces(struct interrupt *self)
{
	int fd = atom_load(&self->fd, relaxed);
	eventfd_t count;

	/* With neither, a slow sender can do the next job no harm. */
	while (interrupt_can_leave_traces(self) && atom_load(&self->senders, seq_cst)) {
		uint32_t key = event_arm(&self->sender_left);

		if (atom_load(&self->senders, seq_cst))
			event_wait(&self->sender_left, key, QUAY_FOREVER);
	}
	atom_store(&self->left_traces, false, relaxed);
	if (fd != NO_FD)
		eventfd_read(fd, &count);
	if (self->signal)
		thread_flush_signals();
}

void interrupt_thread_ends(struct interrupt *self)
{
	/* Pairs with the first RMW in interrupt_send(). */
	full_fence();
	interrupt_wipe_traces(self);

	int fd = atom_swap(&self->fd, NO_FD, relaxed);
	if (fd != NO_FD)
		close(fd);
}

bool interrupt_is_pending(const struct interrupt *self)
{
	return interrupt_was_sent(self, atom_load(&self->job_number, relaxed));
}

int interrupt_fd(struct interrupt *self)
{
	KEEP_ERRNO;
	int fd = atom_load(&self->fd, relaxed);
	if (fd != NO_FD)
		return fd;

	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	/* Pairs with interrupt_send(): either it sees the descriptor, or we see its target. */
	atom_store(&self->fd, fd, seq_cst);
	if (interrupt_is_pending(self)) {
		atom_store(&self->left_traces, true, relaxed);
		eventfd_write(fd, 1);
	}
	return fd;
}

int interrupt_sleep(struct interrupt *self, uint64_t deadline)
{
	for (;;) {
		uint32_t key = event_arm(&self->wake);

		if (interrupt_is_pending(self))
			return -EINTR;
		if (deadline_has_passed(deadline) || !event_wait(&self->wake, key, deadline))
			return 0;
	}
}

static void leave_traces(struct interrupt *interrupt, uint64_t job_number)
{
	KEEP_ERRNO;
	int fd = atom_load(&interrupt->fd, seq_cst);

	/* The descriptor may have been made by a later job, whose worker did not wait for us. */
	if (interrupt_job_number(interrupt) != job_number)
		return;
	if (fd != NO_FD)
		eventfd_write(fd, 1);
	if (interrupt->signal)
		pthread_kill(interrupt->thread, interrupt->signal);
	atom_store(&interrupt->left_traces, true, relaxed);
}

bool interrupt_send(struct interrupt *interrupt, uint64_t job_number)
{
	/* Pairs with the fence between two jobs: either we see the job end, or the worker sees us. */
	atom_add(&interrupt->senders, 1, seq_cst);

	bool running = job_number_is_running(job_number) && interrupt_job_number(interrupt) == job_number;
	if (running) {
		atom_raise(&interrupt->target, job_number);
		event_signal(&interrupt->wake);
		leave_traces(interrupt, job_number);
	}
	atom_sub(&interrupt->senders, 1, seq_cst);
	event_signal(&interrupt->sender_left);
	return running;
}
