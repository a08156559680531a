// moodycamel's blocking queue, with producer and consumer tokens, under a plain worker loop.
#include "driver.h"
#include "peer.h"

#include <concurrentqueue/blockingconcurrentqueue.h>
#include <thread>

struct job {
	peer_fn fn;
	void *arg;
};

struct peer {
	moodycamel::BlockingConcurrentQueue<job> queue;
	int index = 0;
};

static void work(peer *pool)
{
	moodycamel::ConsumerToken token(pool->queue);

	for (job next{};;) {
		pool->queue.wait_dequeue(token, next);
		next.fn(next.arg);
	}
}

peer *peer_start(int /*min_threads*/, int max_threads)
{
	static int pools;
	auto *pool = new peer;

	pool->index = pools++;
	for (int i = 0; i < max_threads; i++)
		std::thread(work, pool).detach();
	return pool;
}

void peer_submit(peer *peer, peer_fn fn, void *arg)
{
	// Plain pointers: a destructor would put a guard on every access.
	static thread_local moodycamel::ProducerToken *tokens[PEER_MAX_POOLS];
	auto *&token = tokens[peer->index];

	if (token == nullptr)
		token = new moodycamel::ProducerToken(peer->queue);
	if (!peer->queue.enqueue(*token, job{ fn, arg }))
		fail("moodycamel refused a job");
}
