/* Runs a job. It is C and C++ at once. */
#include <quay/quay.h>

#include <stdio.h>

/* A user's own probes must not clash with those in the static library. */
#if __has_include(<sys/sdt.h>)
#include <sys/sdt.h>
#else
#define DTRACE_PROBE(provider, name)
#endif

/* Nor must a name that the library uses inside. */
int worker_main;

static void greet(void *text)
{
	DTRACE_PROBE(hello, greet);
	puts((const char *)text);
}

int main(void)
{
	static char text[] = "a job ran";
	struct quay_pool *pool;

	return quay_pool_create(NULL, &pool) || quay_submit(pool, greet, text) || quay_pool_destroy(pool);
}
