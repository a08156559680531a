/* GLib's GThreadPool. */
#include "driver.h"
#include "peer.h"

#include <glib.h>

/* A GThreadPool has one function, so each job brings its own. */
struct job {
	peer_fn fn;
	void *arg;
};

static void run_job(gpointer data, gpointer unused)
{
	struct job job = *(struct job *)data;

	(void)unused;
	g_slice_free(struct job, data);
	job.fn(job.arg);
}

struct peer *peer_start(int min_threads, int max_threads)
{
	gboolean fixed = min_threads == max_threads;
	GError *error = NULL;

	/* By default all but two idle threads end at once. */
	g_thread_pool_set_max_unused_threads(-1);

	GThreadPool *pool = g_thread_pool_new(run_job, NULL, max_threads, fixed, &error);

	if (error)
		fail("g_thread_pool_new: %s", error->message);
	return (struct peer *)pool;
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	struct job *job = g_slice_new(struct job);

	*job = (struct job){ .fn = fn, .arg = arg };
	if (!g_thread_pool_push((GThreadPool *)peer, job, NULL))
		fail("GLib could not start a thread");
}
