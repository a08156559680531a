/* What the tests of the C++ header share. */
#ifndef TESTS_COMMON_HPP
#define TESTS_COMMON_HPP

#include <quay/quay.hpp>

#include <atomic>
#include <criterion/criterion.h>
#include <future>

extern "C" {
#include "check.h"
#include "seam.h"
}

using namespace std::chrono_literals;

inline quay::config one_thread(size_t max_queued)
{
	quay::config config;

	config.max_threads = 1;
	config.max_queued = max_queued;
	return config;
}

/* Keeps one of a pool's threads busy until it is released or destroyed. */
class hold
{
public:
	explicit hold(quay::pool &pool)
	{
		std::promise<void> began;
		std::future<void> has_begun = began.get_future();

		pool.post([began = std::move(began), end = end_.get_future()]() mutable {
			began.set_value();
			end.wait();
		});
		has_begun.wait();
	}

	void release()
	{
		end_.set_value();
	}

private:
	std::promise<void> end_;
};

/* The errno that `call` throws, or 0. */
template <class F> int error_of(F call)
{
	try {
		static_cast<void>(call());
	} catch (const std::system_error &error) {
		return error.code().value();
	}
	return 0;
}

#endif
