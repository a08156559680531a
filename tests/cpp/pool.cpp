/* The owning pool, and lambdas as jobs. */
#include "common.hpp"

SUITE(cpp_pool);

static std::atomic<int> ran;

static void count()
{
	ran++;
}

Test(cpp_pool, runs_every_kind_of_function_before_it_is_destroyed)
{
	{
		quay::pool pool;
		std::function<void()> kept = count;

		pool.post(count);
		pool.post([] { ran += 10; });
		pool.post([amount = 100] { ran += amount; });
		pool.post([amount = std::make_unique<int>(1000)] { ran += *amount; });
		pool.post(
		        [text = std::string(10000, 'x')]() mutable { ran += static_cast<int>(text.size()); });
		pool.post(kept);
		cr_assert(static_cast<bool>(kept));
	}
	assert_eq(ran, 11112);
}

Test(cpp_pool, a_function_that_fits_in_a_pointer_is_the_argument_of_its_job)
{
	quay::pool pool(one_thread(0));
	std::promise<void> end;
	std::future<void> ended = end.get_future();
	quay_thread_info thread = {};

	pool.post([&ended] { ended.wait(); });
	await(quay_pool_threads(pool.native_handle(), &thread, 1) == 1 && thread.job.fn);
	cr_assert(thread.job.arg == &ended);
	end.set_value();
	cr_assert(pool.drain());
}

Test(cpp_pool, a_bad_configuration_throws_its_rule)
{
	quay::config config;

	config.max_threads = 0;
	try {
		quay::pool pool(config);
		cr_assert_fail("no exception");
	} catch (const std::system_error &error) {
		cr_assert(error.code() == std::errc::invalid_argument);
		cr_assert(std::strstr(error.what(), "max_threads"));
	}
}

Test(cpp_pool, a_refused_function_is_destroyed_and_not_run)
{
	quay::pool pool(one_thread(0));
	auto token = std::make_shared<int>();
	hold held(pool);

	assert_eq(error_of([&] { pool.post([token] { ran++; }); }), EAGAIN);
	cr_assert(!pool.try_post([token] { ran++; }));
	cr_assert(!pool.try_execute([token] { ran++; }));
	cr_assert(!pool.post_for(1ms, [token] { ran++; }));
	cr_assert(!pool.drain(1ms));
	assert_eq(token.use_count(), 1);
	held.release();
	cr_assert(pool.post_for({}, count));
	await(pool.try_execute(count));
	cr_assert(pool.stop());
	assert_eq(ran, 2);
	assert_eq(error_of([&] { return pool.try_post(count); }), ESHUTDOWN);
	pool.start();
	cr_assert(pool.try_post(count));
}

Test(cpp_pool, discard_frees_what_an_abort_cancels)
{
	quay::config config = one_thread(2);

	config.on_cancel = quay::discard;

	quay::pool pool(config);
	auto token = std::make_shared<int>();
	hold held(pool);

	pool.post([token] { ran++; });
	pool.post(count);
	cr_assert(!pool.abort(0s));
	assert_eq(token.use_count(), 1);
	held.release();
	cr_assert(pool.stop());
	assert_eq(pool.stats().cancelled, 2);
	assert_eq(ran, 0);
}

Test(cpp_pool, moves_and_describes_itself)
{
	quay::config config;

	config.name = "moved";

	quay::pool first(config), second;
	quay_pool *handle = first.native_handle();

	second = std::move(first);
	cr_assert(second.native_handle() == handle);

	const std::string dump = second.dump();
	assert_eq(dump.find("pool \"moved\" STARTED"), 0);
	assert_eq(std::strlen(dump.c_str()), dump.size());
	assert_eq(dump.back(), '\n');
}

Test(cpp_pool, a_timeout_saturates)
{
	cr_assert(quay::timeout(1.5ms).nanoseconds() == QUAY_US(1500));
	cr_assert(quay::timeout(-1s).nanoseconds() == 0);
	cr_assert(quay::timeout(std::chrono::hours::max()).nanoseconds() == QUAY_FOREVER);
	cr_assert(quay::timeout().nanoseconds() == QUAY_FOREVER);
}
