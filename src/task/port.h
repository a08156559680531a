/* A port: an inbox of finished tasks, and an eventfd that the first of them writes. */
#pragma once

#include "task/record.h"

#include <quay/port.h>

/* A task that will come back through the port has been accepted. */
void port_expect(struct quay_port *port);

void port_post(struct quay_port *port, struct quay_task *task);

/* Makes `tasks` a list of those that have been posted. */
int port_take_finished(struct quay_port *port, struct link *tasks);

/* So many of those have come back. The port may be gone afterwards. */
void port_note_back(struct quay_port *port, int count);
