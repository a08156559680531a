/* Reaching a worker, or a waiter, that is on its way to sleep. */
#pragma once

#include "model.hpp"

enum mail {
	BUSY,
	SPINNING,
	PARKED,
	WATCHING,
	CALLED,
	NUDGED,
	JOB,
	WRITING = 16
};

/* Two threads each write, then read what the other wrote. At least one must see the other. */
template <typename Model> struct handshake : rl::test_suite<Model, 2> {
	bool saw_other[2] = { false, false };

	void thread(unsigned index)
	{
		Model *model = static_cast<Model *>(this);

		saw_other[index] = index == 0 ? model->producer() : model->consumer();
	}

	void after()
	{
		RL_ASSERT(saw_other[0] || saw_other[1]);
	}
};

/* Here seq_cst accesses and a fence each suffice, so one side's are weakened together. */
inline rl::memory_order strict(const char *side, rl::memory_order weaker)
{
	return needed(side, seq_cst, weaker);
}

/* sched_list() against mailbox_become_ready() and is_wanted(). */
struct park_model : handshake<park_model> {
	word ring_tail, mailbox;

	bool producer()
	{
		const char *side = "sched_list";

		ring_tail.cas(0, 1, strict(side, acq_rel), $);
		full_fence(side, $);
		return mailbox.load(strict(side, acquire), $) == PARKED;
	}

	bool consumer()
	{
		const char *side = "mailbox_become_ready";

		mailbox.cas(BUSY, PARKED, strict(side, acq_rel), $);
		full_fence(side, $);
		return ring_tail.load(strict(side, acquire), $);
	}
};

/* A submitter wakes nobody if a worker has been nudged already. That worker must find the job, with ck's
 * relaxed loads. */
struct searcher_model : handshake<searcher_model> {
	word ring_tail, mailbox;

	void before()
	{
		mailbox.store(NUDGED, relaxed, $);
	}

	bool producer()
	{
		const char *side = "sched_list";

		ring_tail.cas(0, 1, strict(side, acq_rel), $);
		full_fence(side, $);
		return mailbox.load(strict(side, acquire), $) != NUDGED;
	}

	bool consumer()
	{
		mailbox.cas(NUDGED, BUSY, seq_cst, $);
		full_fence("mailbox_open", $);
		return ring_tail.load(relaxed, $);
	}
};

/* A submitter leaves its job to a standby that has been called already. That one must find the job once it
 * has answered, with ck's relaxed loads. */
struct call_model : handshake<call_model> {
	word ring_tail, mailbox;

	void before()
	{
		mailbox.store(CALLED, relaxed, $);
	}

	bool producer()
	{
		const char *side = "sched_list";

		ring_tail.cas(0, 1, strict(side, acq_rel), $);
		full_fence(side, $);
		return mailbox.load(strict(side, acquire), $) != CALLED;
	}

	bool consumer()
	{
		mailbox.cas(CALLED, WATCHING, seq_cst, $);
		full_fence("mailbox_answer_call", $);
		return ring_tail.load(relaxed, $);
	}
};

/* show() and the wake check, against a worker that parks and then looks in the holds. */
struct hold_model : handshake<hold_model> {
	word hold, mailbox;

	bool producer()
	{
		hold.store(1, strict("show", release), $);
		return mailbox.load(seq_cst, $) == PARKED;
	}

	bool consumer()
	{
		const char *side = "mailbox_become_ready";

		mailbox.cas(BUSY, PARKED, strict(side, acq_rel), $);
		full_fence(side, $);
		return hold.load(strict(side, acquire), $);
	}
};

/* A job's end against a thread that waits for quiet. */
struct event_model : handshake<event_model> {
	word completed, event;

	bool producer()
	{
		completed.store(1, release, $);
		full_fence("the fence after a job", $);
		return event.load(seq_cst, $);
	}

	bool consumer()
	{
		event.fetch_or(1, seq_cst, $);
		full_fence("event_arm", $);
		return completed.load(acquire, $);
	}
};

/* waiters_join() against a job's end and admission_report_room(). The waiter is on the ring, which ck reads
 * with relaxed loads, and finds the subtotal invalid. */
struct waiter_model : handshake<waiter_model> {
	word completed, queued, ring_tail;

	bool producer()
	{
		completed.store(1, release, $);
		full_fence("the fence after a job", $);
		return queued.load(seq_cst, $) && ring_tail.load(relaxed, $);
	}

	bool consumer()
	{
		queued.fetch_add(1, seq_cst, $);
		ring_tail.cas(0, 1, seq_cst, $);
		full_fence("waiters_join", $);
		return completed.load(acquire, $);
	}
};

/* mailbox_deliver() against mailbox_open(), twice over, so that the second job overwrites the first. */
struct mailbox_model : rl::test_suite<mailbox_model, 3> {
	word mailbox;
	payload job;

	void before()
	{
		mailbox.store(SPINNING, relaxed, $);
	}

	void thread(unsigned index)
	{
		if (index > 0) {
			if (mailbox.cas(SPINNING, SPINNING | WRITING, needed("deliver: the lock", acquire),
			                $)) {
				job($) = 1;
				mailbox.cas(SPINNING | WRITING, JOB, needed("deliver: the mail", seq_cst), $);
			}
		} else if (mailbox.load(needed("mailbox_open", acquire), $) == JOB) {
			RL_ASSERT(job($) == 1);
			mailbox.store(BUSY, release, $);
			mailbox.cas(BUSY, SPINNING, seq_cst, $);
		}
	}
};
