// Boost.Asio's thread_pool, strands and timers.
#include "workloads.h"

#include <boost/asio/defer.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <vector>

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

// Naming the executor's type spares strands and timers a polymorphic one.
using executor = asio::thread_pool::executor_type;
using steady = std::chrono::steady_clock;

static std::vector<asio::strand<executor>> strands;
static std::vector<asio::basic_waitable_timer<steady, asio::wait_traits<steady>, executor>> pending;

void peer_make_strands(peer *pool, size_t count)
{
	while (strands.size() < count)
		strands.emplace_back(pool->get_executor());
}

void peer_submit_on_strand(peer * /*pool*/, size_t strand, peer_fn fn, void *arg)
{
	asio::post(strands[strand], [fn, arg] { fn(arg); });
}

static void post_to_strands(void *jobs)
{
	uint64_t count = *static_cast<uint64_t *>(jobs);
	uint64_t total = tally_total() + count;

	for (size_t next = 0; count > 0; count--, next = next + 1 < strands.size() ? next + 1 : 0)
		asio::post(strands[next], [] { tally_job(nullptr); });
	tally_await(total);
}

WORKLOAD(strands)
{
	uint64_t jobs = option("jobs", 1);

	peer_make_strands(start_pool(), option("strands", 1));
	measure_waves(post_to_strands, &jobs, jobs);
}

static void arm(size_t timer, uint64_t delay)
{
	pending[timer].expires_after(std::chrono::nanoseconds(delay));
	pending[timer].async_wait([timer](boost::system::error_code error) { timer_ended(timer, !error); });
}

static void cancel(size_t timer)
{
	pending[timer].cancel();
}

WORKLOAD(timers)
{
	static const timers calls = { arm, cancel };
	peer *pool = start_pool();

	for (uint64_t left = option("timers", 1); left > 0; left--)
		pending.emplace_back(pool->get_executor());
	measure_timers(&calls, pending.size());
}
