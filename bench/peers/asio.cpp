// Boost.Asio's thread_pool.
#include "peer.h"

#include <boost/asio/defer.hpp>
#include <boost/asio/thread_pool.hpp>

namespace asio = boost::asio;

struct peer : asio::thread_pool {
	using thread_pool::thread_pool;
};

peer *peer_start(int /*min_threads*/, int max_threads)
{
	return new peer(static_cast<size_t>(max_threads));
}

void peer_submit(peer *peer, peer_fn fn, void *arg)
{
	// From outside the pool this is post(). From a job it takes no lock and wakes nobody.
	asio::defer(peer->get_executor(), [fn, arg] { fn(arg); });
}
