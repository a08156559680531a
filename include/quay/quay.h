/** @file
 * Quay, a lock-free elastic executor. This header brings in the whole C interface.
 */
#ifndef QUAY_QUAY_H
#define QUAY_QUAY_H

#include <quay/base.h>
#include <quay/config.h>
#include <quay/group.h>
#include <quay/job.h>
#include <quay/lease.h>
#include <quay/metrics.h>
#include <quay/observe.h>
#include <quay/pool.h>
#include <quay/port.h>
#include <quay/source.h>
#include <quay/strand.h>
#include <quay/task.h>

#endif
