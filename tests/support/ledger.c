#include "ledger.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "check.h"
#include "seam.h"

#define ENTRIES 4096

/* One id. The plain fields pass between threads on the pool's ordering alone, which TSan checks. */
struct entry {
	atomic_bool out;
	atomic_uint wrong;
	int task_runs;
	uint64_t issued, refused, ran, cancelled;
};

struct ledger {
	size_t next;
	struct entry entries[ENTRIES];
	struct quay_task tasks[ENTRIES];
};

struct ledger *ledger_open(void)
{
	return __real_calloc(1, sizeof(struct ledger));
}

static void settle(struct entry *entry, uint64_t *outcome)
{
	++*outcome;

	bool adds_up = entry->issued == entry->refused + entry->ran + entry->cancelled;

	if (!atomic_exchange_explicit(&entry->out, false, memory_order_release) || !adds_up)
		atomic_fetch_add_explicit(&entry->wrong, 1, memory_order_relaxed);
}

static void ledger_run(void *arg)
{
	struct entry *entry = arg;

	settle(entry, &entry->ran);
}

void ledger_cancel(struct quay_job job, void *user)
{
	struct entry *entry = job.arg;

	(void)user;
	if (job.fn == ledger_run)
		settle(entry, &entry->cancelled);
}

struct quay_job ledger_issue(struct ledger *ledger)
{
	for (size_t tries = 1;; tries++) {
		struct entry *entry = &ledger->entries[ledger->next++ % ENTRIES];

		if (!atomic_load_explicit(&entry->out, memory_order_acquire)) {
			atomic_store_explicit(&entry->out, true, memory_order_relaxed);
			entry->issued++;
			return (struct quay_job){ ledger_run, entry };
		}
		if (tries % ENTRIES == 0)
			nap(QUAY_US(20));
	}
}

static void run_task(struct quay_task *task)
{
	((struct entry *)task->user)->task_runs++;
}

static void take_task_back(struct quay_task *task, int status)
{
	struct entry *entry = task->user;

	if (entry->task_runs != (status == 0))
		atomic_fetch_add_explicit(&entry->wrong, 1, memory_order_relaxed);
	entry->task_runs = 0;
	settle(entry, status == 0 ? &entry->ran : &entry->cancelled);
}

struct quay_task *ledger_task(struct ledger *ledger, struct quay_job job)
{
	struct quay_task *task = &ledger->tasks[(struct entry *)job.arg - ledger->entries];

	task->run = run_task;
	task->done = take_task_back;
	task->user = job.arg;
	return task;
}

int ledger_record(struct quay_job job, int error)
{
	struct entry *entry = job.arg;

	if (error)
		settle(entry, &entry->refused);
	return error;
}

void ledger_close(struct ledger *ledger, struct tally *tally)
{
	for (struct entry *entry = ledger->entries; entry < ledger->entries + ENTRIES; entry++) {
		tally->missing += atomic_load_explicit(&entry->out, memory_order_relaxed);
		tally->wrong += atomic_load_explicit(&entry->wrong, memory_order_relaxed);
		tally->accepted += entry->issued - entry->refused;
		tally->refused += entry->refused;
		tally->ran += entry->ran;
		tally->cancelled += entry->cancelled;
	}
	free(ledger);
}

void assert_balanced(struct tally tally)
{
	assert_eq(tally.missing, 0);
	assert_eq(tally.wrong, 0);
	assert_eq(tally.ran + tally.cancelled, tally.accepted);
}
