#include "sched/idle.h"

#include "os/clock.h"
#include "os/futex.h"
#include "os/probe.h"
#include "os/thread.h"

/*
 * Beside the state, the word has a bit that locks the payload. The worker changes state regardless of it,
 * so a submitter that is frozen while it writes takes away hand-offs to one worker, and nothing else.
 */
#define WRITING 16u

/* Each job earns this much spinning, which is about what a sleep and a wake-up cost. Idle time uses it up. */
#define SPIN_PER_JOB QUAY_US(20)

/* The most that a worker can save, or owe. Gaps in a steady feed are shorter than this. */
#define MAX_SPIN_CREDIT QUAY_MS(2)

/* Every so often a spinner offers its CPU to others. If that takes far longer, it has had to share it. */
#define SPIN_ROUND QUAY_US(100)
#define SHARED_ROUND QUAY_US(500)

#define POLLS_PER_CLOCK_READ 16

/* To move costs some 30 us, and with submitters on every CPU it gains nothing. */
#define MOVE_INTERVAL QUAY_MS(2)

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

void idle_init(struct idle *idle, enum quay_idle mode, const struct thread_home *home)
{
	idle->home = home;
	idle->mode = mode;
	table_init(&idle->mailboxes, sizeof(struct mailbox));
	atomic_init(&idle->last_woken, &idle->nobody);
	atomic_init(&idle->standby, &idle->nobody);
	atomic_init(&idle->submitter_cpu, -1);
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
	return 0;
}

static void add_spin_credit(struct idler *self, uint64_t earned, uint64_t spent)
{
	int64_t credit = self->spin_credit + (int64_t)MIN(earned, MAX_SPIN_CREDIT);

	credit = MIN(credit, (int64_t)MAX_SPIN_CREDIT) - (int64_t)MIN(spent, 2 * MAX_SPIN_CREDIT);
	self->spin_credit = MAX(credit, -(int64_t)MAX_SPIN_CREDIT);
}

bool idle_is_on_submitters_cpu(const struct idle *idle)
{
	int cpu = sched_getcpu();

	return cpu >= 0 && atom_load(&idle->submitter_cpu, relaxed) == cpu;
}

bool idle_leave_submitters_cpu(struct idle *idle, struct idler *self)
{
	if (likely(!idle_is_on_submitters_cpu(idle)))
		return true;

	uint64_t now = clock_now();
	if (now < self->moved_at + MOVE_INTERVAL)
		return false;
	self->moved_at = now;
	return thread_leave_cpu(idle->home);
}

static bool has_spin_place(const struct idle *idle, const struct idler *self)
{
	return self->spin_place < idle_spinners_allowed(idle) &&
	       spinner_at(idle, self->spin_place) == self->mailbox;
}

/* A worker keeps its place between jobs unless another needs it, so a hot cycle writes no hint. */
static bool take_spin_place(struct idle *idle, struct idler *self)
{
	if (has_spin_place(idle, self))
		return true;
	for (int place = 0; place < idle_spinners_allowed(idle); place++) {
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

bool idle_spin_is_worth_it(const struct idle *idle, struct idler *self, uint64_t jobs_run)
{
	add_spin_credit(self, (jobs_run - self->jobs_run) * SPIN_PER_JOB, 0);
	self->jobs_run = jobs_run;
	return idle_spinners_allowed(idle) && (self->spin_credit > 0 || idle->mode == QUAY_IDLE_SPIN);
}

bool idle_start_spinning(struct idle *idle, struct idler *self)
{
	if (!take_spin_place(idle, self))
		return false;
	become_ready(self, MAIL_SPINNING);
	return true;
}

/* True if mail came within `time`. */
static bool poll_for(struct idler *self, uint64_t time, uint64_t *spun)
{
	for (uint64_t start = 0, now; *spun < time; *spun = now - start) {
		for (int poll = 0; poll < POLLS_PER_CLOCK_READ; poll++) {
			if (state_of(atom_load(&self->mailbox->word, relaxed)) != MAIL_SPINNING)
				return true;
			cpu_relax();
		}
		now = clock_now();
		start = start ? start : now;
	}
	return false;
}

enum spin idle_spin(struct idle *idle, struct idler *self)
{
	bool is_endless = idle->mode == QUAY_IDLE_SPIN;
	uint64_t spun = 0;
	bool has_mail =
	        poll_for(self, is_endless ? SPIN_ROUND : MIN(SPIN_ROUND, (uint64_t)self->spin_credit), &spun);

	add_spin_credit(self, 0, spun);
	if (has_mail)
		return SPIN_HAS_MAIL;
	if (!has_spin_place(idle, self) || (!is_endless && self->spin_credit <= 0))
		return SPIN_IS_OVER;

	/* Nothing else would let an equal real-time thread run. */
	uint64_t before = clock_now();
	thread_yield();
	if (spun + (clock_now() - before) < SHARED_ROUND)
		return SPIN_GOES_ON;
	if (!is_endless)
		return SPIN_IS_OVER;
	thread_leave_cpu(idle->home);
	return SPIN_GOES_ON;
}

void idle_start_parking(struct idle *idle, struct idler *self)
{
	/* The bit first, so that a spinner is in sight all the way. */
	bitmap_add(&idle->parked, self->id);
	become_ready(self, MAIL_PARKED);
}

bool idle_sleep(struct idler *self)
{
	_Atomic uint32_t *word = &self->mailbox->word;

	PROBE(park, self->id);
	for (uint32_t seen; state_of(seen = atom_load(word, relaxed)) == MAIL_PARKED;)
		futex_wait(word, seen, QUAY_FOREVER);
	return idle_is_on_duty(self);
}

void idle_note_sleep(struct idler *self, uint64_t time)
{
	add_spin_credit(self, 0, time);
}

void idle_forget_sleeps(struct idler *self)
{
	self->spin_credit = 0;
}

void idle_note_submitter(struct idle *idle)
{
	KEEP_ERRNO;
	int cpu = sched_getcpu();

	if (atom_load(&idle->submitter_cpu, relaxed) != cpu)
		atom_store(&idle->submitter_cpu, cpu, relaxed);
}

bool idle_is_on_duty(const struct idler *self)
{
	enum mail state = mailbox_state(self->mailbox);

	return state == MAIL_WATCHING || state == MAIL_CALLED;
}

bool idle_is_standby(const struct idle *idle, const struct idler *self)
{
	return atom_load(&idle->standby, seq_cst) == self->mailbox;
}

void idle_relieve_standby(struct idle *idle, struct idler *self)
{
	enum mail state = mailbox_state(atom_load(&idle->standby, seq_cst));

	if (state == MAIL_WATCHING || state == MAIL_CALLED)
		atom_store(&idle->standby, self->mailbox, seq_cst);
}

bool idle_answer_call(struct idler *self)
{
	bool was_called = mailbox_change(self->mailbox, MAIL_CALLED, MAIL_WATCHING);

	/* Pairs with the fence in sched_list(): whoever found us called already has listed by now. */
	fence_after_rmw();
	return was_called;
}

void idle_nap(struct idler *self, uint64_t deadline)
{
	uint32_t word = atom_load(&self->mailbox->word, relaxed);

	if (mail_is_parked(state_of(word)))
		futex_wait(&self->mailbox->word, word, deadline);
}

bool idle_go_off_duty(struct idler *self)
{
	return mailbox_change(self->mailbox, MAIL_WATCHING, MAIL_PARKED);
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
	for (int place = 0; place < idle_spinners_allowed(idle); place++) {
		struct mailbox *spinner = spinner_at(idle, place);

		if (mailbox_change(spinner, MAIL_SPINNING, MAIL_NUDGED) ||
		    mailbox_state(spinner) == MAIL_NUDGED)
			return true;
	}
	return idle_has_woken(idle);
}

/* Tries parked workers until `reach` succeeds. The lowest id comes first, so that the same few stay warm and
 * the rest time out. The standby comes last, since it is needed, and would preempt nobody. */
static bool reach_parked(struct idle *idle, bool (*reach)(struct idle *, struct mailbox *, const void *),
                         const void *arg)
{
	struct mailbox *standby = atom_load(&idle->standby, seq_cst);

	bitmap_for_each (id, &idle->parked)
		if (mailbox_of(idle, id) != standby && reach(idle, mailbox_of(idle, id), arg))
			return true;
	return reach(idle, standby, arg);
}

static bool wake(struct idle *idle, struct mailbox *mailbox, const void *unused)
{
	(void)unused;
	for (enum mail state; mail_is_parked(state = mailbox_state(mailbox));) {
		/* Nobody may rely on this worker before the system call, in case we are preempted. */
		atom_store(&idle->last_woken, &idle->nobody, relaxed);
		if (mailbox_change(mailbox, state, MAIL_WOKEN)) {
			futex_wake(&mailbox->word);
			atom_store(&idle->last_woken, mailbox, release);
			return true;
		}
	}
	return false;
}

bool idle_wake_parked(struct idle *idle)
{
	return reach_parked(idle, wake, NULL);
}

static bool call(struct mailbox *mailbox, enum haste haste)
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

bool idle_make_standby(struct idle *idle, int id)
{
	struct mailbox *mailbox = mailbox_of(idle, id);

	if (!mail_is_parked(mailbox_state(mailbox)))
		return false;
	/* Two callers may each name one. The loser finds that out, and goes off duty. */
	atom_store(&idle->standby, mailbox, seq_cst);
	return call(mailbox, HASTE_NONE);
}

bool idle_call_standby(struct idle *idle, enum haste haste)
{
	if (call(atom_load(&idle->standby, seq_cst), haste))
		return true;
	bitmap_for_each (id, &idle->parked)
		if (idle_make_standby(idle, id))
			return true;
	return false;
}

bool idle_call_deputy(struct idle *idle)
{
	bitmap_for_each (id, &idle->parked)
		if (mailbox_state(mailbox_of(idle, id)) == MAIL_PARKED)
			return call(mailbox_of(idle, id), HASTE_NONE);
	return false;
}

int idle_wake_many(struct idle *idle, int count)
{
	int woken = 0;

	for (int place = 0; place < idle_spinners_allowed(idle) && woken < count; place++)
		woken += mailbox_change(spinner_at(idle, place), MAIL_SPINNING, MAIL_NUDGED);
	while (woken < count && idle_wake_parked(idle))
		woken++;
	return woken;
}

struct letter {
	enum mail kind;
	struct quay_job job;
};

static bool deliver(struct mailbox *mailbox, bool only_spinning, struct letter letter)
{
	uint32_t word = atom_load(&mailbox->word, seq_cst);

	/* A word that is locked is no state at all, so it fails both tests. */
	if (!(only_spinning ? word == MAIL_SPINNING : mail_is_parked(word)) ||
	    !atom_cas(&mailbox->word, &word, word | WRITING, acquire, relaxed))
		return false;
	mailbox->payload = letter.job;
	for (word |= WRITING; mail_is_ready(state_of(word));) {
		if (atom_cas(&mailbox->word, &word, letter.kind, seq_cst, relaxed)) {
			if (mail_is_parked(state_of(word)))
				futex_wake(&mailbox->word);
			return true;
		}
	}
	atom_and(&mailbox->word, ~WRITING, release);
	return false;
}

bool idle_hand_to_spinner(struct idle *idle, enum mail kind, struct quay_job job)
{
	for (int place = 0; place < idle_spinners_allowed(idle); place++)
		if (deliver(spinner_at(idle, place), true, (struct letter){ kind, job }))
			return true;
	return false;
}

static bool deliver_to_parked(struct idle *idle, struct mailbox *mailbox, const void *letter)
{
	(void)idle;
	return deliver(mailbox, false, *(const struct letter *)letter);
}

bool idle_hand_to_parked(struct idle *idle, enum mail kind, struct quay_job job)
{
	return reach_parked(idle, deliver_to_parked, &(struct letter){ kind, job });
}

bool idle_retire(struct idle *idle, struct idler *idler)
{
	if (!mailbox_change(idler->mailbox, MAIL_PARKED, MAIL_RETIRE))
		return false;
	bitmap_remove(&idle->parked, idler->id);
	futex_wake(&idler->mailbox->word);
	return true;
}

enum mail idle_state(const struct idler *idler)
{
	return mailbox_state(idler->mailbox);
}

bool idle_standby_is_called(const struct idle *idle)
{
	return mailbox_state(atom_load(&idle->standby, seq_cst)) == MAIL_CALLED;
}

bool idle_has_woken(const struct idle *idle)
{
	return mailbox_state(atom_load(&idle->last_woken, seq_cst)) == MAIL_WOKEN;
}

bool idle_has_spinner(const struct idle *idle)
{
	for (int place = 0; place < idle_spinners_allowed(idle); place++)
		if (mailbox_state(spinner_at(idle, place)) == MAIL_SPINNING)
			return true;
	return false;
}

int idle_ready_count(const struct idle *idle)
{
	int count = idle_parked_count(idle);

	for (int place = 0; place < idle_spinners_allowed(idle); place++)
		count += mailbox_state(spinner_at(idle, place)) == MAIL_SPINNING;
	return count;
}

bool idle_has_ready(const struct idle *idle)
{
	return idle_has_spinner(idle) || !bitmap_is_empty(&idle->parked);
}
