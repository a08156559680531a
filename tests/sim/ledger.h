/* What rig.c needs of the books, beyond rig.h. */
#pragma once

#include "rig.h"

/* The pool's on_cancel. */
void ledger_cancel(struct quay_job cancelled, void *rig);
