// The C++ interface.
#include "calls.h"

#include <array>
#include <quay/quay.hpp>
#include <vector>

template <class Call> static void time_lambda(const char *name, size_t items, Call call)
{
	time_line(
	        name, [](void *lambda) { (*static_cast<Call *>(lambda))(); }, &call, items);
}

// Times `items` calls of `post`, until their jobs have run.
template <class Post> static void time_posts(const char *name, quay::pool &pool, size_t items, Post post)
{
	time_lambda(name, items, [&] {
		uint64_t total = tally_total() + items;

		for (size_t i = 0; i < items; i++)
			post();
		pool.drain();
		tally_await(total);
	});
}

static void time_futures(quay::pool &pool, size_t items)
{
	std::vector<quay::future<size_t>> futures(items);

	time_lambda("C++ submit + get, a task", items, [&] {
		for (size_t i = 0; i < items; i++)
			futures[i] = pool.submit([i] { return i; });
		for (size_t i = 0; i < items; i++) {
			if (futures[i].get() != i)
				fail("a future gave another's result");
		}
	});
}

static void expect_room(bool posted)
{
	if (!posted)
		fail("a pool with room refused a lambda");
}

void time_cpp_calls(struct load *load)
{
	const size_t items = load->items;
	const auto small = [] { tally_job(nullptr); };
	const auto boxed = [captures = std::array<void *, 4>{}] { tally_job(captures[0]); };
	quay::pool pool(load->config);

	time_lambda("C++ pool, made and destroyed", 1, [&] { quay::pool brief(load->config); });
	time_posts("C++ post + drain, a job", pool, items, [&] { pool.post(small); });
	time_posts("C++ post of a lambda that allocates + drain, a job", pool, items,
	           [&] { pool.post(boxed); });
	time_posts("C++ try_post + drain, a job", pool, items, [&] { expect_room(pool.try_post(small)); });
	time_posts("C++ post_for + drain, a job", pool, items,
	           [&] { expect_room(pool.post_for({}, small)); });
	time_futures(pool, items);
	time_lambda("C++ try_execute, until it has run", 1, [&] {
		uint64_t total = tally_total() + 1;

		for (unsigned spins = 0; !pool.try_execute(small);)
			relax(&spins);
		tally_await(total);
	});
	time_lambda("C++ stop + start", 1, [&] {
		pool.stop();
		pool.start();
	});
	time_lambda("C++ abort + start", 1, [&] {
		pool.abort();
		pool.start();
	});
	time_lambda("C++ stats", 1, [&] { pool.stats(); });
	time_lambda("C++ dump", 1, [&] { pool.dump(); });
}
