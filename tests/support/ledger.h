/* Accounts for each of one submitter's jobs by its id, in constant memory however many there are. */
#ifndef TESTS_LEDGER_H
#define TESTS_LEDGER_H

#include <quay/quay.h>

struct ledger;

struct tally {
	uint64_t accepted, refused, ran, cancelled;
	uint64_t missing; /* accepted, and never seen again */
	uint64_t wrong;   /* seen twice, seen though refused, or blind to what its submitter wrote */
};

struct ledger *ledger_open(void);

/* A job with an id of its own. It waits while all ids are in use. */
struct quay_job ledger_issue(struct ledger *ledger);
/* A task to submit in place of an issued job. It counts as cancelled if it comes back without running. */
struct quay_task *ledger_task(struct ledger *ledger, struct quay_job job);
/* Notes the pool's answer to an issued job, and returns it. */
int ledger_record(struct quay_job job, int error);
/* For quay_config::on_cancel. It ignores jobs that are not a ledger's. */
void ledger_cancel(struct quay_job job, void *user);

/* Adds the ledger's figures to `tally` and frees it. The pool must be done with its jobs. */
void ledger_close(struct ledger *ledger, struct tally *tally);

/* Asserts that each accepted job ran or was cancelled, once, and that no other did. */
void assert_balanced(struct tally tally);

#endif
