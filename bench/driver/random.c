/* Random numbers from the option `seed`, so that every executor meets the same arrivals. */
#include "driver.h"

#include <math.h>
#include <stdlib.h>

double random_fraction(void)
{
	static bool seeded;

	if (!seeded)
		srand48((long)option("seed", 1));
	seeded = true;
	return drand48();
}

double poisson_gap(double mean)
{
	return -mean * log(1 - random_fraction());
}
