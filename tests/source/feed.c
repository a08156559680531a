#include "feed.h"

#include <poll.h>
#include <unistd.h>

struct item {
	enum quay_yield yield;
	struct quay_job job;
};

static enum quay_yield produce(struct quay_source *source, struct quay_job *job, void *user)
{
	struct feed *feed = user;
	struct pollfd fds[] = { { feed->pipe[0], POLLIN, 0 }, { quay_source_fd(source), POLLIN, 0 } };
	struct item item;

	feed->producer = quay_current_thread();
	poll(fds, COUNT_OF(fds), -1);
	if (!fds[0].revents || read(feed->pipe[0], &item, sizeof(item)) != sizeof(item))
		return QUAY_YIELD_AGAIN;
	*job = item.job;
	feed->finder = quay_current_thread();
	feed->yielded++;
	return item.yield;
}

static void refused(struct quay_job job, int error, void *user)
{
	struct feed *feed = user;

	(void)job;
	feed->last_error = error;
	feed->refusals++;
}

void feed_start(struct feed *feed, struct quay_pool *pool)
{
	struct quay_source_ops ops = { produce, refused };

	assert_ok(pipe(feed->pipe));
	assert_ok(quay_source_start(pool, "feed", &ops, feed, &feed->source));
}

void feed_send(struct feed *feed, enum quay_yield yield, quay_fn fn, void *arg)
{
	struct item item = { yield, { fn, arg } };
	int before = feed->yielded;

	assert_eq(write(feed->pipe[1], &item, sizeof(item)), sizeof(item));
	await_eq(feed->yielded, before + 1);
}

int feed_stop(void *feed)
{
	return quay_source_stop(((struct feed *)feed)->source, PATIENCE);
}

bool is_readable(int fd)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0) == 1;
}
