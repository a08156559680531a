#include "sched/idle.h"

#include "os/clock.h"
#include "os/futex.h"
#include "os/probe.h"

#include <sys/param.h>

/*
 * Beside the state, the word has a bit that locks the payload. The worker changes state regardless of it,
 * so a submitter that is frozen while it writes takes away hand-offs to one worker, and nothing else.
 */
#define WRITING 16u

/* About what a sleep and a wake-up cost together, so a spin that fails at most doubles that. */
#define SPIN_TIME QUAY_US(20)

/* A sleep this short, of which the wake-up is a good part, suggests that a spin would have paid. */
#define SHORT_SLEEP QUAY_US(30)

/* Spinning goes on while two waits of three are short. */
#define SCORE_SHORT_WAIT 1
#define SCORE_LONG_WAIT (-2)
#define SCORE_RANGE 8

/* Where wake-ups are slow no sleep is short, so now and then we spin to find out. */
#define RESTS_PER_TRIAL_SPIN 256

#define POLLS_PER_CLOCK_READ 16

static enum mail state_of(uint32_t word)
{
	return word & ~WRITING;
}

static uint32_t with_state(uint32_t word, enum mail state)
{
	return (word & WRITING) | state;
}

static enum mail mailbox_state(const struct mailbox *mailbox)
{
	return state_of(atom_load(&mailbox->word, seq_cst));
}

/* Replaces one state with another, if that is still the state. */
static bool mailbox_change(struct mailbox *mailbox, enum mail from, enum mail to)
{
	uint32_t word = atom_load(&mailbox->word, seq_cst);

	while (state_of(word) == from)
		if (atom_cas(&mailbox->word, &word, with_state(word, to), seq_cst, seq_cst))
			return true;
	return false;
}

static struct mailbox *spinner_at(const struct idle *idle, int place)
{
	return atom_load(&idle->spinners[place], seq_cst);
}

static struct mailbox *mailbox_of(const struct idle *idle, int id)
{
	return table_at(&idle->mailboxes, (uint32_t)id);
}

void idle_init(struct idle *idle, enum quay_idle mode, int spin_threads)
{
	idle->mode = mode;
	idle->spin_places = mode == QUAY_IDLE_SPIN ? spin_threads : mode == QUAY_IDLE_ADAPTIVE;
	table_init(&idle->mailboxes, sizeof(struct mailbox));
	atomic_init(&idle->last_woken, &idle->nobody);
	for (int place = 0; place < MAX_SPIN_THREADS; place++)
		atomic_init(&idle->spinners[place], &idle->nobody);
}

void idle_destroy(struct idle *idle)
{
	table_destroy(&idle->mailboxes);
}

int idle_add_worker(struct idle *idle, struct idler *idler, int id)
{
	int error = table_grow(&idle->mailboxes, (uint32_t)id + 1);

	if (error)
		return error;
	*idler = (struct idler){ .mailbox = mailbox_of(idle, id), .id = id };
	idler->mailbox->id = id;
	return 0;
}

static void score_wait(struct idler *self, bool was_short)
{
	int score = self->spin_score + (was_short ? SCORE_SHORT_WAIT : SCORE_LONG_WAIT);

	self->spin_score = MAX(-SCORE_RANGE, MIN(score, SCORE_RANGE));
}

static bool spinning_pays(const struct idle *idle, struct idler *self)
{
	if (self->spin_score > 0 || idle->mode == QUAY_IDLE_SPIN)
		return true;
	if (++self->rests_without_spin % RESTS_PER_TRIAL_SPIN)
		return false;
	self->spin_score = 1;
	return true;
}

/* A worker keeps its place between jobs unless another needs it, so a hot cycle writes no hint. */
static bool take_spin_place(struct idle *idle, struct idler *self)
{
	if (spinner_at(idle, self->spin_place) == self->mailbox)
		return true;
	for (int place = 0; place < idle->spin_places; place++) {
		struct mailbox *holder = spinner_at(idle, place);

		if (mailbox_state(holder) != MAIL_SPINNING &&
		    atom_cas(&idle->spinners[place], &holder, self->mailbox, seq_cst, seq_cst)) {
			self->spin_place = place;
			return true;
		}
	}
	return false;
}

static void become_ready(struct idler *self, enum mail state)
{
	uint32_t word = atom_load(&self->mailbox->word, relaxed);

	/* Mail that came while we spun stays. */
	while (state_of(word) <= MAIL_SPINNING &&
	       !atom_cas(&self->mailbox->word, &word, with_state(word, state), seq_cst, relaxed))
		;
	/* Pairs with the fence in sched_list(), and with event_arm() for those who wait for our last job. */
	fence_after_rmw();
}

bool idle_start_spinning(struct idle *idle, struct idler *self)
{
	if (!spinning_pays(idle, self) || !take_spin_place(idle, self))
		return false;
	become_ready(self, MAIL_SPINNING);
	return true;
}

bool idle_spin(struct idler *self, uint64_t time, uint64_t *spun)
{
	uint64_t start = 0, elapsed = 0;

	do {
		for (int poll = 0; poll < POLLS_PER_CLOCK_READ; poll++) {
			if (state_of(atom_load(&self->mailbox->word, relaxed)) != MAIL_SPINNING) {
				score_wait(self, true);
				*spun += elapsed;
				return true;
			}
			cpu_relax();
		}
		uint64_t now = clock_now();
		start = start ? start : now;
		elapsed = now - start;
	} while (elapsed < time);
	*spun += elapsed;
	return false;
}

bool idle_spin_out(struct idle *idle, struct idler *self, uint64_t spun)
{
	if (idle_spin(self, SPIN_TIME - MIN(spun, SPIN_TIME), &spun))
		return true;
	while (idle->mode == QUAY_IDLE_SPIN && spinner_at(idle, self->spin_place) == self->mailbox)
		if (idle_spin(self, SPIN_TIME, &spun))
			return true;
	score_wait(self, false);
	return false;
}

void idle_start_parking(struct idle *idle, struct idler *self)
{
	/* The bit first, so that a spinner is in sight all the way. */
	bitmap_add(&idle->parked, self->id);
	become_ready(self, MAIL_PARKED);
}

void idle_sleep(struct idler *self, uint64_t parked_at)
{
	_Atomic uint32_t *word = &self->mailbox->word;

	PROBE(park, self->id);
	for (uint32_t seen; state_of(seen = atom_load(word, relaxed)) == MAIL_PARKED;)
		futex_wait(word, seen, QUAY_FOREVER);
	/* While spinning is on, spins are the better evidence. */
	if (self->spin_score <= 0)
		score_wait(self, clock_now() - parked_at < SHORT_SLEEP);
}

enum mail idle_open_mail(struct idle *idle, struct idler *self, struct quay_job *job)
{
	struct mailbox *mailbox = self->mailbox;
	uint32_t word = atom_load(&mailbox->word, acquire);
	enum mail mail;

	for (;;) {
		mail = state_of(word);
		if (mail == MAIL_JOB || mail == MAIL_SERVICE) {
			*job = mailbox->payload;
			/* Nobody else writes a full mailbox, so the job need not wait for a CAS. */
			atom_store(&mailbox->word, MAIL_BUSY, release);
			break;
		}
		if (mail == MAIL_RETIRE ||
		    atom_cas(&mailbox->word, &word, with_state(word, MAIL_BUSY), seq_cst, acquire))
			break;
	}
	/* Pairs with the fence in sched_list(): whoever relied on us has listed by now. */
	fence_after_rmw();
	bitmap_remove(&idle->parked, self->id);
	return mail_is_ready(mail) ? MAIL_BUSY : mail;
}

void idle_leave(struct idler *self)
{
	atom_and(&self->mailbox->word, WRITING, seq_cst);
}

bool idle_alert_searcher(struct idle *idle)
{
	for (int place = 0; place < idle->spin_places; place++) {
		struct mailbox *spinner = spinner_at(idle, place);

		if (mailbox_change(spinner, MAIL_SPINNING, MAIL_NUDGED) ||
		    mailbox_state(spinner) == MAIL_NUDGED)
			return true;
	}
	return idle_has_woken(idle);
}

/* The lowest id first, so that the same few stay warm and the rest time out. */
bool idle_wake_parked(struct idle *idle)
{
	bitmap_for_each (id, &idle->parked, NULL) {
		struct mailbox *mailbox = mailbox_of(idle, id);

		if (mailbox_state(mailbox) != MAIL_PARKED)
			continue;
		/* Nobody may rely on this worker before the system call, in case we are preempted. */
		atom_store(&idle->last_woken, &idle->nobody, relaxed);
		if (mailbox_change(mailbox, MAIL_PARKED, MAIL_WOKEN)) {
			atom_add(&idle->wakers, 1, relaxed);
			futex_wake(&mailbox->word);
			atom_sub(&idle->wakers, 1, relaxed);
			atom_store(&idle->last_woken, mailbox, release);
			return true;
		}
	}
	return false;
}

int idle_wake_many(struct idle *idle, int count)
{
	int woken = 0;

	for (int place = 0; place < idle->spin_places && woken < count; place++)
		woken += mailbox_change(spinner_at(idle, place), MAIL_SPINNING, MAIL_NUDGED);
	while (woken < count && idle_wake_parked(idle))
		woken++;
	return woken;
}

static bool deliver(struct mailbox *mailbox, enum mail expected, enum mail kind, struct quay_job job)
{
	uint32_t word = atom_load(&mailbox->word, seq_cst);

	if (word != expected || !atom_cas(&mailbox->word, &word, word | WRITING, acquire, relaxed))
		return false;
	mailbox->payload = job;
	for (word |= WRITING; mail_is_ready(state_of(word));) {
		if (atom_cas(&mailbox->word, &word, kind, seq_cst, relaxed)) {
			if (state_of(word) == MAIL_PARKED)
				futex_wake(&mailbox->word);
			return true;
		}
	}
	atom_and(&mailbox->word, ~WRITING, release);
	return false;
}

bool idle_hand_to_spinner(struct idle *idle, enum mail kind, struct quay_job job)
{
	for (int place = 0; place < idle->spin_places; place++)
		if (deliver(spinner_at(idle, place), MAIL_SPINNING, kind, job))
			return true;
	return false;
}

bool idle_hand_to_parked(struct idle *idle, enum mail kind, struct quay_job job)
{
	bitmap_for_each (id, &idle->parked, NULL)
		if (deliver(mailbox_of(idle, id), MAIL_PARKED, kind, job))
			return true;
	return false;
}

bool idle_retire(struct idler *idler)
{
	if (!mailbox_change(idler->mailbox, MAIL_PARKED, MAIL_RETIRE))
		return false;
	futex_wake(&idler->mailbox->word);
	return true;
}

enum mail idle_state(const struct idler *idler)
{
	return mailbox_state(idler->mailbox);
}

int idle_newcomer(const struct idle *idle)
{
	const struct mailbox *mailbox = atom_load(&idle->last_woken, seq_cst);
	enum mail state = mailbox_state(mailbox);

	return state == MAIL_WOKEN || state == MAIL_BUSY ? mailbox->id : -1;
}

bool idle_has_woken(const struct idle *idle)
{
	return mailbox_state(atom_load(&idle->last_woken, seq_cst)) == MAIL_WOKEN;
}

bool idle_wake_is_under_way(const struct idle *idle)
{
	return atom_load(&idle->wakers, relaxed) || idle_has_woken(idle);
}

bool idle_has_spinner(const struct idle *idle)
{
	for (int place = 0; place < idle->spin_places; place++)
		if (mailbox_state(spinner_at(idle, place)) == MAIL_SPINNING)
			return true;
	return false;
}

bool idle_has_ready(const struct idle *idle)
{
	return idle_has_spinner(idle) || bitmap_next(&idle->parked, NULL, 0) >= 0;
}
