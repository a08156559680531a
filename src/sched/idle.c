#include "sched/idle.h"

static struct mailbox *mailbox_of(const struct idle *idle, int id)
{
	return table_at(&idle->mailboxes, (uint32_t)id);
}

void idle_init(struct idle *idle)
{
	table_init(&idle->mailboxes, sizeof(struct mailbox));
	atomic_init(&idle->last_woken, &idle->nobody);
	atomic_init(&idle->standby, &idle->nobody);
	atomic_init(&idle->submitter_cpu, -1);
	for (int place = 0; place < MAX_SPIN_THREADS; place++)
		atomic_init(&idle->spinners[place], &idle->nobody);
}

bool idle_alert_searcher(struct idle *idle)
{
	for (int place = 0; place < idle_spinners_allowed(idle); place++) {
		struct mailbox *spinner = idle_spinner(idle, place);

		if (mailbox_change(spinner, MAIL_SPINNING, MAIL_NUDGED) ||
		    mailbox_state(spinner) == MAIL_NUDGED)
			return true;
	}
	return idle_has_woken(idle);
}

static bool reach(struct idle *idle, struct mailbox *mailbox, enum mail kind, struct quay_job job)
{
	if (kind != MAIL_WOKEN && kind != MAIL_WOKEN_WITH_JOB)
		return mailbox_deliver(mailbox, MAIL_PARKED, kind, job);
	if (!mail_is_parked(mailbox_state(mailbox)))
		return false;
	/* Nobody may rely on this worker before the system call, in case we are preempted. */
	atom_store(&idle->last_woken, &idle->nobody, relaxed);
	if (!(kind == MAIL_WOKEN ? mailbox_wake(mailbox) : mailbox_deliver(mailbox, MAIL_PARKED, kind, job)))
		return false;
	atom_store(&idle->last_woken, mailbox, release);
	return true;
}

/* The lowest id comes first, so that the same few stay warm and the rest time out. The standby comes last,
 * since it is needed, and would preempt nobody. */
bool idle_hand_to_parked(struct idle *idle, enum mail kind, struct quay_job job)
{
	struct mailbox *standby = idle_standby(idle);

	bitmap_for_each (id, &idle->parked)
		if (mailbox_of(idle, id) != standby && reach(idle, mailbox_of(idle, id), kind, job))
			return true;
	return reach(idle, standby, kind, job);
}

bool idle_wake_parked(struct idle *idle)
{
	return idle_hand_to_parked(idle, MAIL_WOKEN, (struct quay_job){ 0 });
}

bool idle_hand_to_spinner(struct idle *idle, enum mail kind, struct quay_job job)
{
	for (int place = 0; place < idle_spinners_allowed(idle); place++)
		if (mailbox_deliver(idle_spinner(idle, place), MAIL_SPINNING, kind, job))
			return true;
	return false;
}

bool idle_make_standby(struct idle *idle, int id)
{
	struct mailbox *mailbox = mailbox_of(idle, id);

	if (!mail_is_parked(mailbox_state(mailbox)))
		return false;
	/* Two callers may each name one. The loser finds that out, and goes off duty. */
	atom_store(&idle->standby, mailbox, seq_cst);
	return mailbox_call(mailbox, HASTE_NONE);
}

bool idle_call_standby(struct idle *idle, enum haste haste)
{
	if (mailbox_call(idle_standby(idle), haste))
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
			return mailbox_call(mailbox_of(idle, id), HASTE_NONE);
	return false;
}

int idle_wake_many(struct idle *idle, int count)
{
	int woken = 0;

	for (int place = 0; place < idle_spinners_allowed(idle) && woken < count; place++)
		woken += mailbox_change(idle_spinner(idle, place), MAIL_SPINNING, MAIL_NUDGED);
	while (woken < count && idle_wake_parked(idle))
		woken++;
	return woken;
}

bool idle_has_spinner(const struct idle *idle)
{
	for (int place = 0; place < idle_spinners_allowed(idle); place++)
		if (mailbox_state(idle_spinner(idle, place)) == MAIL_SPINNING)
			return true;
	return false;
}

int idle_ready_count(const struct idle *idle)
{
	int count = bitmap_count(&idle->parked);

	for (int place = 0; place < idle_spinners_allowed(idle); place++)
		count += mailbox_state(idle_spinner(idle, place)) == MAIL_SPINNING;
	return count;
}
