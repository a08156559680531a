/*
 * The only file that sees liburcu. Its bp flavour is the one that is safe on threads that we do not own.
 *
 * A grace period interrupts every CPU of the process, and lasts as long as the slowest reader. So objects
 * pile up, and a thread of their own waits for each pile. (call_rcu's thread would never end.)
 *
 * A forked child may have inherited liburcu's locks held, or readers that will never finish, and the fork
 * handlers that would prevent that belong to the program. So a child leaves liburcu alone, and frees
 * retired objects only with their pool.
 */
#include "sync/rcu.h"

#include "os/clock.h"
#include "os/compiler.h"
#include "os/fork.h"
#include "os/thread.h"

#include <stdlib.h>
#include <urcu/urcu-bp.h>

#ifdef QUAY_TSAN
#include <sanitizer/tsan_interface.h>
/* ThreadSanitizer cannot see into liburcu, so we tell it that readers end before a grace period does. */
static char grace_token;
#define reader_ends() __tsan_release(&grace_token)
#define grace_period_ends() __tsan_acquire(&grace_token)
#else
#define reader_ends() ((void)0)
#define grace_period_ends() ((void)0)
#endif

/* Enough objects to make a thread and a grace period cheap for each. */
#define PILE_SIZE 256

/* Registering takes a lock that liburcu's destructor needs too, so a fork must not copy it held. */
static pthread_mutex_t registration = PTHREAD_MUTEX_INITIALIZER;
static THREAD_LOCAL bool holds_registrations;
#define FORK_PATIENCE QUAY_SEC(1)

static bool liburcu_is_usable(void)
{
	return fork_generation() == 0;
}

/* The program's own fork handler may hold the liburcu lock that a registration is waiting for. */
static void hold_registrations(void)
{
	struct timespec limit = time_to_timespec(clock_read(CLOCK_REALTIME) + FORK_PATIENCE);

	holds_registrations = pthread_mutex_timedlock(&registration, &limit) == 0;
}

static void resume_registrations(void)
{
	if (holds_registrations)
		pthread_mutex_unlock(&registration);
}

static void watch_forks(void)
{
	pthread_atfork(hold_registrations, resume_registrations, resume_registrations);
}

void rcu_attach(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static THREAD_LOCAL bool attached;

	if (likely(attached) || !liburcu_is_usable())
		return;

	KEEP_ERRNO;
	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&registration);
	urcu_bp_register_thread();
	pthread_mutex_unlock(&registration);
	attached = true;
}

void rcu_read_begin(void)
{
	rcu_attach();
	if (liburcu_is_usable())
		urcu_bp_read_lock();
}

void rcu_read_end(void)
{
	reader_ends();
	if (liburcu_is_usable())
		urcu_bp_read_unlock();
}

static void free_pile(struct retired *pile)
{
	for (struct retired *next; pile; pile = next) {
		next = pile->next;
		free(pile);
	}
}

static void *reap(void *arg)
{
	struct graveyard *graveyard = arg;

	urcu_bp_synchronize_rcu();
	grace_period_ends();
	free_pile(graveyard->reaping);
	atom_store(&graveyard->reaper_is_done, true, release);
	return NULL;
}

static void join_reaper(struct graveyard *graveyard)
{
	if (graveyard->reaping)
		pthread_join(graveyard->reaper, NULL);
	graveyard->reaping = NULL;
}

void graveyard_add(struct graveyard *graveyard, struct retired *object)
{
	object->next = graveyard->waiting;
	graveyard->waiting = object;
	if (++graveyard->waiting_count < PILE_SIZE || !liburcu_is_usable())
		return;
	if (graveyard->reaping && !atom_swap(&graveyard->reaper_is_done, false, acquire))
		return;

	join_reaper(graveyard);
	graveyard->reaping = graveyard->waiting;
	if (thread_create(&graveyard->reaper, &(struct thread_options){ 0 }, reap, graveyard)) {
		graveyard->reaping = NULL; /* The next object tries again. */
		return;
	}
	graveyard->waiting = NULL;
	graveyard->waiting_count = 0;
}

void graveyard_destroy(struct graveyard *graveyard)
{
	join_reaper(graveyard);
	free_pile(graveyard->waiting);
}
