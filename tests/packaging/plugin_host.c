/* Loads the library, uses it from a thread, and unloads it before that thread exits. */
#include <quay/quay.h>

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

#define CALL(name, ...) ((__typeof__(&name))dlsym(library, #name))(__VA_ARGS__)

static void greet(void *text)
{
	puts(text);
}

static void *load_use_and_unload(void *path)
{
	void *library = dlopen(path, RTLD_NOW);
	struct quay_pool *pool;

	if (!library || CALL(quay_pool_create, NULL, &pool) || CALL(quay_submit, pool, greet, "a job ran") ||
	    CALL(quay_pool_dump, pool, NULL, 0) <= 0 || CALL(quay_pool_destroy, pool) || dlclose(library))
		return NULL;
	return path;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	void *result;

	return argc != 2 || pthread_create(&thread, NULL, load_use_and_unload, argv[1]) ||
	       pthread_join(thread, &result) || !result;
}
