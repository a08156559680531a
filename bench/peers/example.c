/* The pool that people write by hand: a list, a mutex and a condition variable. It is the peer "mutex", and
 * an adapter to copy for your own executor. */
#include "peer.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

struct job {
	peer_fn fn;
	void *arg;
	STAILQ_ENTRY(job) link;
};

struct peer {
	pthread_mutex_t lock;
	pthread_cond_t not_empty;
	STAILQ_HEAD(, job) jobs;
};

static void *work(void *argument)
{
	struct peer *peer = argument;

	for (;;) {
		pthread_mutex_lock(&peer->lock);
		while (STAILQ_EMPTY(&peer->jobs))
			pthread_cond_wait(&peer->not_empty, &peer->lock);
		struct job *job = STAILQ_FIRST(&peer->jobs);
		STAILQ_REMOVE_HEAD(&peer->jobs, link);
		pthread_mutex_unlock(&peer->lock);

		job->fn(job->arg);
		free(job);
	}
	return NULL;
}

struct peer *peer_start(int min_threads, int max_threads)
{
	struct peer *peer = malloc(sizeof(*peer));
	pthread_t thread;

	(void)min_threads;
	if (!peer)
		abort();
	pthread_mutex_init(&peer->lock, NULL);
	pthread_cond_init(&peer->not_empty, NULL);
	STAILQ_INIT(&peer->jobs);
	for (int i = 0; i < max_threads; i++) {
		if (pthread_create(&thread, NULL, work, peer) != 0)
			abort();
	}
	return peer;
}

void peer_submit(struct peer *peer, peer_fn fn, void *arg)
{
	struct job *job = malloc(sizeof(*job));

	if (!job)
		abort();
	*job = (struct job){ .fn = fn, .arg = arg };
	pthread_mutex_lock(&peer->lock);
	STAILQ_INSERT_TAIL(&peer->jobs, job, link);
	pthread_mutex_unlock(&peer->lock);
	pthread_cond_signal(&peer->not_empty);
}
