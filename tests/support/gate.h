/* Jobs that block. A zeroed gate is shut. All of this may be called from any thread or signal handler. */
#ifndef TESTS_GATE_H
#define TESTS_GATE_H

#include <stdatomic.h>

struct gate {
	atomic_int arrived; /* threads that have reached the gate */
	atomic_int passes;  /* how many of them, first come first, may go through */
};

/* A job that is held until the gate lets it through. It ignores interrupts. */
void gate_wait(void *gate);

/* The same, but it computes while it waits. */
void gate_spin(void *gate);

void gate_release(struct gate *gate, int count);
void gate_open(struct gate *gate);
int gate_arrived(struct gate *gate);

struct meeting {
	int parties;
	atomic_int present;
	struct gate gate;
};

/* A job that is held until `parties` of them run at once. */
void meet(void *meeting);
void meet_spinning(void *meeting);

/* A job that adds one to an atomic_int, and what reads it. */
void tick(void *counter);
int ticks(atomic_int *counter);

void do_nothing(void *unused);
void exit_thread(void *unused);

#endif
