/** @file
 * Ports: finished tasks reach an event loop through one descriptor, with one wake-up for many.
 *
 * A task names its port in quay_task::port. Tasks of any pools may share one. A stop does not wait for a
 * port to be dispatched, and the port may outlive the pool.
 */
#ifndef QUAY_PORT_H
#define QUAY_PORT_H

#include <quay/task.h>

/** Creates a port. It fails as eventfd(2) does. */
QUAY_API QUAY_MUST_CHECK int quay_port_create(struct quay_port **port);

/** A descriptor that is readable while finished tasks wait, for level- or edge-triggered polling. It stays
 * the library's: neither read nor close it. */
QUAY_API int quay_port_fd(const struct quay_port *port);

/** Calls `done` for the tasks that wait now, in the order that they finished, and returns how many. That
 * may be 0 after a wake-up. It never waits for a task. */
QUAY_API int quay_port_dispatch(struct quay_port *port);

/** Frees a port, or gives `-EBUSY` while a task has yet to come back through it. The last task's `done`
 * may call it. Takes NULL. */
QUAY_API int quay_port_destroy(struct quay_port *port);

#endif
