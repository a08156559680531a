/*
 * A telemetry aggregator that flushes on a timer and loses nothing on SIGTERM. Readings and flushes share a
 * strand, so the window needs no lock. To check itself, the program sends the signal after a few flushes.
 */
#include <quay/quay.h>

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FLUSH_PERIOD QUAY_MS(20)
#define FLUSHES_BEFORE_SIGNAL 5
#define READINGS_PER_BURST 100

struct totals {
	uint64_t count, sum;
};

struct reading {
	struct quay_task task;
	uint64_t value;
};

/* The strand's, until the pool has stopped. */
static struct totals window, flushed;
static int flushes;

static void add_reading(struct quay_task *task)
{
	window.count++;
	window.sum += ((struct reading *)task)->value;
}

static void free_reading(struct quay_task *task, int status)
{
	(void)status;
	free(task);
}

static void flush(void)
{
	printf("flush: %" PRIu64 " readings, sum %" PRIu64 "\n", window.count, window.sum);
	flushed.count += window.count;
	flushed.sum += window.sum;
	window = (struct totals){ 0 };
}

static void flush_on_time(struct quay_task *task)
{
	(void)task;
	flush();
	if (++flushes == FLUSHES_BEFORE_SIGNAL)
		kill(getpid(), SIGTERM);
}

/* A reading that the pool refuses was never accepted, and its sender can be told so. */
static void receive(struct quay_pool *pool, struct quay_strand *strand, uint64_t value,
                    struct totals *accepted)
{
	struct reading *reading = malloc(sizeof(*reading));
	if (!reading)
		return;

	*reading = (struct reading){ { .run = add_reading, .done = free_reading, .strand = strand }, value };
	if (quay_task_submit(pool, &reading->task)) {
		free(reading);
		return;
	}
	accepted->count++;
	accepted->sum += value;
}

int main(void)
{
	const struct timespec pause = { .tv_nsec = QUAY_MS(1) };
	struct quay_task flusher = { .run = flush_on_time };
	struct totals accepted = { 0 };
	struct quay_pool *pool;
	sigset_t term;

	/* Quay's threads block the signal already, so it waits for this one to ask. */
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	if (quay_pool_create(NULL, &pool) || quay_strand_create(pool, &flusher.strand) ||
	    quay_task_schedule(pool, &flusher, FLUSH_PERIOD, FLUSH_PERIOD))
		return 1;

	do {
		for (int i = 0; i < READINGS_PER_BURST; i++)
			receive(pool, flusher.strand, accepted.count % 1000, &accepted);
	} while (sigtimedwait(&term, NULL, &pause) != SIGTERM);

	/* This cancels the timer and runs every reading that was accepted. What is left is the last window.
	 */
	quay_pool_destroy(pool);
	flush();
	quay_strand_destroy(flusher.strand);

	printf("accepted %" PRIu64 " readings, flushed %" PRIu64 "\n", accepted.count, flushed.count);
	return flushed.count && flushed.count == accepted.count && flushed.sum == accepted.sum ? 0 : 1;
}
