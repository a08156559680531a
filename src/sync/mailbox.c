#include "sync/mailbox.h"

#include "os/clock.h"
#include "os/futex.h"

#define POLLS_PER_CLOCK_READ 16

static enum mail state_of(uint32_t word)
{
	return word & ~MAILBOX_WRITING;
}

static uint32_t with_state(uint32_t word, enum mail state)
{
	return (word & MAILBOX_WRITING) | state;
}

bool mailbox_change(struct mailbox *mailbox, enum mail from, enum mail to)
{
	uint32_t word = atom_load(&mailbox->word, seq_cst);

	while (state_of(word) == from)
		if (atom_cas(&mailbox->word, &word, with_state(word, to), seq_cst, seq_cst))
			return true;
	return false;
}

void mailbox_become_ready(struct mailbox *self, enum mail state)
{
	uint32_t word = atom_load(&self->word, relaxed);

	while (state_of(word) <= MAIL_SPINNING &&
	       !atom_cas(&self->word, &word, with_state(word, state), seq_cst, relaxed))
		;
	/* Pairs with the fence in sched_list(), and with event_arm() for those who wait for our last job. */
	fence_after_rmw();
}

bool mailbox_poll(const struct mailbox *self, uint64_t time, uint64_t *spun)
{
	*spun = 0;
	for (uint64_t start = 0, now; *spun < time; *spun = now - start) {
		for (int poll = 0; poll < POLLS_PER_CLOCK_READ; poll++) {
			if (state_of(atom_load(&self->word, relaxed)) != MAIL_SPINNING)
				return true;
			cpu_relax();
		}
		now = clock_now();
		start = start ? start : now;
	}
	return false;
}

bool mailbox_sleep(struct mailbox *self)
{
	for (uint32_t seen; state_of(seen = atom_load(&self->word, relaxed)) == MAIL_PARKED;)
		futex_wait(&self->word, seen, QUAY_FOREVER);
	return mail_is_on_duty(mailbox_state(self));
}

bool mailbox_answer_call(struct mailbox *self)
{
	bool was_called = mailbox_change(self, MAIL_CALLED, MAIL_WATCHING);

	/* Pairs with the fence in sched_list(): whoever found us called already has listed by now. */
	fence_after_rmw();
	return was_called;
}

void mailbox_nap(struct mailbox *self, uint64_t deadline)
{
	uint32_t word = atom_load(&self->word, relaxed);

	if (mail_is_parked(state_of(word)))
		futex_wait(&self->word, word, deadline);
}

bool mailbox_go_off_duty(struct mailbox *self)
{
	return mailbox_change(self, MAIL_WATCHING, MAIL_PARKED);
}

enum mail mailbox_open(struct mailbox *self, struct quay_job *job)
{
	uint32_t word = atom_load(&self->word, acquire);
	enum mail mail;

	for (;;) {
		mail = state_of(word);
		if (mail == MAIL_JOB || mail == MAIL_SERVICE) {
			*job = self->payload;
			/* Nobody else writes a full mailbox, so the job need not wait for a CAS. */
			atom_store(&self->word, MAIL_BUSY, release);
			break;
		}
		if (mail == MAIL_WOKEN_WITH_JOB)
			*job = self->payload;
		if (mail == MAIL_RETIRE ||
		    atom_cas(&self->word, &word, with_state(word, MAIL_BUSY), seq_cst, acquire))
			break;
	}
	/* Pairs with the fence in sched_list(): whoever relied on us has listed by now. */
	fence_after_rmw();
	return mail_is_ready(mail) ? MAIL_BUSY : mail;
}

void mailbox_close(struct mailbox *self)
{
	atom_and(&self->word, MAILBOX_WRITING, seq_cst);
}

static bool change_and_wake(struct mailbox *mailbox, enum mail from, enum mail to)
{
	if (!mailbox_change(mailbox, from, to))
		return false;
	futex_wake(&mailbox->word);
	return true;
}

bool mailbox_wake(struct mailbox *mailbox)
{
	for (enum mail state; mail_is_parked(state = mailbox_state(mailbox));)
		if (change_and_wake(mailbox, state, MAIL_WOKEN))
			return true;
	return false;
}

bool mailbox_call(struct mailbox *mailbox, enum haste haste)
{
	for (enum mail state; mail_is_parked(state = mailbox_state(mailbox));) {
		if (state == MAIL_CALLED || mailbox_change(mailbox, state, MAIL_CALLED)) {
			if (state == MAIL_PARKED || haste == HASTE_NOW)
				futex_wake(&mailbox->word);
			return true;
		}
	}
	return false;
}

bool mailbox_retire(struct mailbox *mailbox)
{
	return change_and_wake(mailbox, MAIL_PARKED, MAIL_RETIRE);
}

bool mailbox_deliver(struct mailbox *mailbox, enum mail expected, enum mail kind, struct quay_job job)
{
	uint32_t word = atom_load(&mailbox->word, seq_cst);

	/* A word that is locked is no state at all, so it fails both tests. */
	if (!(expected == MAIL_SPINNING ? word == MAIL_SPINNING : mail_is_parked(word)) ||
	    !atom_cas(&mailbox->word, &word, word | MAILBOX_WRITING, acquire, relaxed))
		return false;
	mailbox->payload = job;
	for (word |= MAILBOX_WRITING; mail_is_ready(state_of(word));) {
		if (atom_cas(&mailbox->word, &word, kind, seq_cst, relaxed)) {
			if (mail_is_parked(state_of(word)))
				futex_wake(&mailbox->word);
			return true;
		}
	}
	atom_and(&mailbox->word, ~MAILBOX_WRITING, release);
	return false;
}
