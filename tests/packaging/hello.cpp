#include <quay/quay.hpp>

#include <cstdio>

int main()
{
	quay::pool pool;

	std::puts(pool.submit([] { return "a job ran"; }).get());
}
