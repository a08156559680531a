/* Threads as coroutines, each with its own copy of the program's thread-local variables. */
#include "machine.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

struct sim_options options;
struct sim_thread threads[MAX_THREADS], *self;
int thread_count;

static _Alignas(64) char stacks[MAX_THREADS][STACK_SIZE];
static jmp_buf outside;
static void (*destructors[MAX_KEYS])(void *);
static unsigned key_count;

static struct {
	char *live, pristine[MAX_TLS_SIZE];
	size_t size, program;
	int *error;
} image;

/* The first object is the program itself. */
static int find_tls(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)size, (void)unused;
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_TLS)
			image.size = info->dlpi_phdr[i].p_memsz;
	sim_check(image.size <= MAX_TLS_SIZE, "MAX_TLS_SIZE is too small");
	image.program = info->dlpi_addr;
	image.error = &errno;
	image.live = info->dlpi_tls_data;
	memcpy(image.pristine, image.live, image.size);
	return 1;
}

size_t site_offset(const void *site)
{
	return (uintptr_t)site - 1 - image.program;
}

bool is_private(const void *address)
{
	return address == image.error || (uintptr_t)address - (uintptr_t)self->stack < STACK_SIZE ||
	       (uintptr_t)address - (uintptr_t)image.live < image.size;
}

static _Noreturn void resume(struct sim_thread *next)
{
	self = next;
	memcpy(image.live, next->tls, image.size);
	errno = next->saved_errno;
	_longjmp(next->context, 1);
}

void switch_to(struct sim_thread *next)
{
	if (next == self)
		return;
	self->saved_errno = errno;
	memcpy(self->tls, image.live, image.size);
	if (!_setjmp(self->context))
		resume(next);
}

static _Noreturn void end_thread(void)
{
	for (unsigned key = 0; key < key_count; key++)
		if (self->specific[key])
			destructors[key](self->specific[key]);
	system_step(CALLER, "exit");
	observe_sync(self, ACCESS_RELEASES);
	self->state = THREAD_ENDED;
	wake(self, INT_MAX);
	scheduler_leave();
	_longjmp(outside, 1);
}

static ucontext_t booter;
static struct sim_thread *booting;

/* swapcontext() makes a system call, so each stack is entered that way only once, to mark its origin. */
static void boot(void)
{
	if (!_setjmp(booting->origin))
		setcontext(&booter);
	if (self->start)
		self->start(self->arg);
	else
		self->body(self->arg);
	end_thread();
}

static void give_stack(struct sim_thread *thread)
{
	ucontext_t context;

	booting = thread;
	thread->index = (int)(thread - threads);
	thread->stack = stacks[thread->index];
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = thread->stack, .ss_size = STACK_SIZE };
	makecontext(&context, boot, 0);
	swapcontext(&booter, &context);
}

static struct sim_thread *create(void *(*start)(void *), void (*body)(void *), void *arg)
{
	struct sim_thread *thread = threads;

	while (thread < threads + thread_count && thread->state != THREAD_UNUSED)
		thread++;
	if (thread == threads + thread_count)
		sim_check(++thread_count <= MAX_THREADS, "too many threads");
	if (!thread->stack)
		give_stack(thread);

	memset(&thread->state, 0, offsetof(struct sim_thread, start) - offsetof(struct sim_thread, state));
	memcpy(thread->context, thread->origin, sizeof(jmp_buf));
	memcpy(thread->tls, image.pristine, image.size);
	thread->start = start;
	thread->body = body;
	thread->arg = arg;
	observe_spawn(thread);
	scheduler_admit(thread);
	return thread;
}

static void (*first_body)(void);

static void run_first(void *unused)
{
	(void)unused;
	sim_never_freeze_me();
	first_body();
}

void sim_run(const struct sim_options *wanted, void (*body)(void))
{
	options = *wanted;
	if (!image.live)
		dl_iterate_phdr(find_tls, NULL);
	first_body = body;
	thread_count = 0;
	self = NULL;
	scheduler_reset();
	atomics_reset();
	memory_reset();
	proc_reset();
	system_reset();
	observe_reset();
	if (!_setjmp(outside))
		resume(create(NULL, run_first, NULL));

	for (int i = 1; i < thread_count; i++)
		sim_check(threads[i].state == THREAD_UNUSED, "thread %d was never joined", i);
	memory_check_freed();
	system_check_closed();
	self = NULL;
}

void sim_fail(const char *format, ...)
{
	static const char *const states[] = { "",        "runnable", "stalled", "frozen",
		                              "polling", "asleep",   "ended" };
	va_list args;

	va_start(args, format);
	printf("FAILED: ");
	vprintf(format, args);
	va_end(args);
	printf("\n");
	for (const struct sim_thread *thread = threads; thread < threads + thread_count; thread++)
		if (thread->state != THREAD_UNUSED)
			printf("  T%d %s @%#zx\n", thread->index,
			       thread == self && thread->state == THREAD_RUNNABLE ? "running"
			                                                          : states[thread->state],
			       site_offset(thread->site));
	if (options.on_failure)
		options.on_failure();
	fflush(stdout);
	_exit(1);
}

void sim_note(const char *format, ...)
{
	va_list args;

	if (!options.trace)
		return;
	va_start(args, format);
	printf("%10.3f us T%d ", (double)(now % 1000000000000) / 1e3, self->index);
	vprintf(format, args);
	va_end(args);
	printf("\n");
}

struct sim_thread *sim_spawn(void (*body)(void *), void *arg)
{
	system_step(CALLER, "spawn");
	return create(NULL, body, arg);
}

static int reap(struct sim_thread *thread)
{
	sim_check(thread->state != THREAD_UNUSED, "thread %d was joined twice", thread->index);
	while (thread->state != THREAD_ENDED)
		sleep_on(thread, SIM_FOREVER);
	observe_sync(thread, ACCESS_ACQUIRES);
	thread->state = THREAD_UNUSED;
	return 0;
}

void sim_join(struct sim_thread *thread)
{
	system_step(CALLER, "join");
	reap(thread);
}

/* ---- pthreads ---- */

int WRAP(pthread_create)(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
                         void *arg)
{
	(void)attributes;
	slow_step(CALLER, "pthread_create");
	*thread = (pthread_t)create(start, NULL, arg);
	return 0;
}

int WRAP(pthread_join)(pthread_t thread, void **result)
{
	(void)result;
	slow_step(CALLER, "pthread_join");
	return reap((struct sim_thread *)thread);
}

int WRAP(pthread_tryjoin_np)(pthread_t thread, void **result)
{
	(void)result;
	slow_step(CALLER, "pthread_tryjoin_np");
	return ((struct sim_thread *)thread)->state == THREAD_ENDED ? reap((struct sim_thread *)thread)
	                                                            : EBUSY;
}

int WRAP(pthread_getattr_np)(pthread_t thread, pthread_attr_t *attributes)
{
	pthread_attr_init(attributes);
	return pthread_attr_setstack(attributes, ((struct sim_thread *)thread)->stack, STACK_SIZE);
}

pthread_t WRAP(pthread_self)(void)
{
	return (pthread_t)self;
}

/* pthread_cleanup_push() expands to these, around a sigsetjmp(). */
void WRAP(__pthread_register_cancel)(__pthread_unwind_buf_t *handler)
{
	handler->__pad[0] = self->cleanup;
	self->cleanup = handler;
}

void WRAP(__pthread_unregister_cancel)(__pthread_unwind_buf_t *handler)
{
	self->cleanup = handler->__pad[0];
}

_Noreturn void WRAP(pthread_exit)(void *unused)
{
	__pthread_unwind_buf_t *handler = self->cleanup;
	jmp_buf target = { 0 };

	(void)unused;
	if (!handler)
		end_thread();
	self->cleanup = handler->__pad[0];
	memcpy(target, handler->__cancel_jmp_buf, sizeof(handler->__cancel_jmp_buf));
	_longjmp(target, 1);
}

_Noreturn void WRAP(__pthread_unwind_next)(__pthread_unwind_buf_t *done)
{
	WRAP(pthread_exit)(done);
}

int WRAP(pthread_key_create)(pthread_key_t *key, void (*destructor)(void *))
{
	sim_check(key_count < MAX_KEYS, "MAX_KEYS is too small");
	destructors[key_count] = destructor;
	*key = key_count++;
	return 0;
}

int WRAP(pthread_setspecific)(pthread_key_t key, const void *value)
{
	self->specific[key] = (void *)value;
	return 0;
}
