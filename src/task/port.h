/* A port: an inbox of finished tasks, and an eventfd that the first of them writes. */
#pragma once

#include "task/record.h"

#include <quay/port.h>

/* A task that will come back through the port has been accepted. */
void port_expect(struct quay_port *port);

void port_post(struct quay_port *port, struct quay_task *task);
