/* What the two files that wrap system calls share. */
#ifndef TESTS_WRAP_H
#define TESTS_WRAP_H

#include <stdbool.h>

#include "seam.h"

/* Declares the real function and begins the definition of its wrapper. meson.build lists them all. */
#define WRAP(type, name, ...)            \
	type __real_##name(__VA_ARGS__); \
	WRAP_DECLARED(type, name, __VA_ARGS__)
#define WRAP_DECLARED(type, name, ...)   \
	type __wrap_##name(__VA_ARGS__); \
	type __wrap_##name(__VA_ARGS__)

/* Counts a call and asks the hook. If it is to fail, errno says how. */
bool seam_fails(enum call call);

/* pthread_create(), on the pretended CPUs if there are any. */
int machine_create_thread(pthread_t *thread, const pthread_attr_t *attr, void *(*run)(void *), void *arg);

#endif
