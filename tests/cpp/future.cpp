/* Results and exceptions, carried back from the pool. */
#include "common.hpp"

#include <stdexcept>

SUITE(cpp_future);

static int fibonacci(quay::pool &pool, int n)
{
	if (n < 2)
		return n;

	quay::future<int> first = pool.submit([&pool, n] { return fibonacci(pool, n - 1); });
	return fibonacci(pool, n - 2) + first.get();
}

Test(cpp_future, carries_every_kind_of_result)
{
	quay::pool pool;
	int shared = 0;

	pool.submit([&] { shared = 7; }).get();
	assert_eq(shared, 7);
	assert_eq(*pool.submit([held = std::make_unique<int>(3)]() mutable { return std::move(held); }).get(),
	          3);
	cr_assert(&pool.submit([&]() -> int & { return shared; }).get() == &shared);
	cr_assert(pool.submit([] { return std::string(100, 'x'); }).get() == std::string(100, 'x'));
}

Test(cpp_future, carries_an_exception_once)
{
	quay::pool pool;
	quay::future<int> future = pool.submit([]() -> int { throw std::out_of_range("too far"); });

	try {
		future.get();
		cr_assert_fail("no exception");
	} catch (const std::out_of_range &error) {
		cr_assert_str_eq(error.what(), "too far");
	}
	cr_assert(!future.valid());
	assert_eq(error_of([&] { future.get(); }), EINVAL);
}

Test(cpp_future, nests_on_one_thread)
{
	quay::pool pool(one_thread(1000));

	assert_eq(pool.submit([&] { return fibonacci(pool, 12); }).get(), 144);
}

Test(cpp_future, times_out_is_refused_and_is_cancelled)
{
	quay::pool pool(one_thread(2));
	hold held(pool);
	quay::future<int> cancelled = pool.submit([] { return 1; }), aborted = pool.submit([] { return 2; });

	assert_eq(error_of([&] { return pool.submit([] {}); }), EAGAIN);
	cr_assert(!cancelled.wait(1ms));
	cr_assert(cancelled.cancel());
	assert_eq(error_of([&] { cancelled.get(); }), ECANCELED);
	cr_assert(!pool.abort(0s));
	held.release();
	assert_eq(error_of([&] { aborted.get(); }), ECANCELED);
}

Test(cpp_future, cancel_interrupts_a_function_that_runs)
{
	quay::pool pool;
	std::atomic<bool> began{ false };
	quay::future<int> future = pool.submit([&] {
		began = true;
		return quay_sleep(PATIENCE);
	});

	await(began.load());
	cr_assert(!future.cancel());
	assert_eq(future.get(), -EINTR);
}

Test(cpp_future, waits_when_it_is_dropped_and_may_outlive_its_pool)
{
	quay::future<int> survivor;
	bool finished = false;
	{
		quay::pool pool;

		survivor = pool.submit([&] {
			quay_sleep(GLANCE);
			finished = true;
			return 1;
		});
		survivor = pool.submit([] { return 2; });
		cr_assert(finished);
	}
	cr_assert(survivor.wait(0s));
	cr_assert(!survivor.cancel());
	assert_eq(survivor.get(), 2);
}
