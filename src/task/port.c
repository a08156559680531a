#include "task/port.h"

#include "os/memory.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct quay_port {
	CACHE_ALIGNED _Atomic uint64_t expected; /* the loop's line, as a rule */
	int fd;
	unsigned fork_generation;
	CACHE_ALIGNED struct inbox finished; /* flagged from the write to `fd` until a dispatch begins */
	_Atomic uint32_t posting;            /* threads that may be about to write to `fd` */
};

static int port_check(const struct quay_port *port)
{
	return !port ? -EINVAL : port->fork_generation != fork_generation() ? -ECHILD : 0;
}

int quay_port_create(struct quay_port **port)
{
	KEEP_ERRNO;

	if (!port)
		return -EINVAL;
	*port = NULL;

	struct quay_port *fresh = fork_watch() ? NULL : memory_alloc_aligned(sizeof(*fresh));
	if (!fresh)
		return -ENOMEM;
	if ((fresh->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0) {
		int error = -errno;

		free(fresh);
		return error;
	}
	fresh->fork_generation = fork_generation();
	*port = fresh;
	return 0;
}

int quay_port_fd(const struct quay_port *port)
{
	int error = port_check(port);

	return error ? error : port->fd;
}

void port_expect(struct quay_port *port)
{
	atom_add(&port->expected, 1, relaxed);
}

void port_post(struct quay_port *port, struct quay_task *task)
{
	record_of(task)->in_line.next = NULL;
	if (likely(inbox_push_if_flagged(&port->finished, &record_of(task)->in_line)))
		return;

	atom_add(&port->posting, 1, relaxed);
	if (!inbox_push(&port->finished, &record_of(task)->in_line, true)) {
		KEEP_ERRNO;

		eventfd_write(port->fd, 1);
	}
	atom_sub(&port->posting, 1, release);
}

int port_take_finished(struct quay_port *port, struct link *tasks)
{
	eventfd_t wake_ups;
	int error = port_check(port);
	if (error)
		return error;

	/* The descriptor first, or we could swallow the wake-up of a task that we leave behind. */
	eventfd_read(port->fd, &wake_ups);
	list_init(tasks);
	do
		inbox_gather(&port->finished, tasks);
	while (inbox_is_flagged(&port->finished) && !inbox_lower_flag(&port->finished));
	return 0;
}

void port_note_back(struct quay_port *port, int count)
{
	atom_sub(&port->expected, (uint64_t)count, release);
}

int quay_port_destroy(struct quay_port *port)
{
	KEEP_ERRNO;

	if (!port)
		return 0;

	int error = port_check(port);
	if (error || atom_load(&port->expected, acquire))
		return error ? error : -EBUSY;
	for (unsigned steps = 0; atom_load(&port->posting, acquire);)
		back_off(&steps);
	close(port->fd);
	free(port);
	return 0;
}
