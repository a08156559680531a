/* A job's way through the queue, and the bound on jobs. */
#pragma once

#include "model.hpp"

/* ring_put() and ring_get(). The first putter stops before it moves the tail, and a second one helps it. */
struct ring_model : rl::test_suite<ring_model, 3> {
	word slot, tail, head;
	payload batch;

	void thread(unsigned index)
	{
		if (index == 0) {
			batch($) = 1;
			slot.cas(0, 1, needed("ring_put: the slot's CAS", seq_cst), $);
		} else if (index == 1) {
			if (slot.load(needed("ring_put: the helper's load", seq_cst), $))
				tail.cas(0, 1, needed("advance_tail", seq_cst), $);
		} else if (tail.load(relaxed, $)) {
			/* ck's accesses are all relaxed, with fences between them. */
			if (!is_weakened("ck's fence after the tail"))
				rl::atomic_thread_fence(acquire, $);
			RL_ASSERT(slot.load(relaxed, $) == 1);
			if (head.cas(0, 1, relaxed, $))
				RL_ASSERT(batch($) == 1);
		}
	}
};

/* lane_extend() against cursor_look() and cursor_claim(): a job is taken whole, or its listing was closed. */
struct listing_model : rl::test_suite<listing_model, 2> {
	enum {
		UNLISTED = -1,
		EMPTY,
		ONE_JOB
	};
	word tail, slot, head;
	payload input;
	bool extended = false, closed = false;

	void thread(unsigned index)
	{
		if (index == 0) {
			input($) = 1;
			slot.store(1, relaxed, $);
			extended = tail.cas(EMPTY, ONE_JOB, needed("lane_extend", release), $);
		} else if (tail.load(needed("cursor_look: the tail", acquire), $) == ONE_JOB) {
			RL_ASSERT(slot.load(relaxed, $) == 1);
			if (head.cas(0, 1, seq_cst, $))
				RL_ASSERT(input($) == 1);
		} else {
			closed = tail.cas(EMPTY, UNLISTED, acq_rel, $);
		}
	}

	void after()
	{
		RL_ASSERT(extended != closed);
	}
};

/* A worker that is late for a recycled batch: if it sees the next owner's header, it sees that it is late. */
struct recycling_model : rl::test_suite<recycling_model, 3> {
	word head, stack, number;

	void thread(unsigned index)
	{
		if (index == 0) {
			head.cas(0, 1, seq_cst, $);
			stack.cas(0, 1, needed("push", release), $);
		} else if (index == 1) {
			if (stack.cas(1, 0, needed("pop", acquire), $))
				number.store(1, needed("batch_open", release), $);
		} else if (number.load(needed("cursor_look: the header", acquire), $)) {
			RL_ASSERT(head.load(acquire, $) == 1);
		}
	}
};

/* submitter_extend() against finish_recount(): credit that was spent is either revoked or counted. */
struct credit_model : rl::test_suite<credit_model, 2> {
	enum {
		HAS_CREDIT,
		SPENT,
		REVOKED
	};
	word tail, spent;

	void thread(unsigned index)
	{
		if (index == 0) {
			spent.store(1, release, $);
			tail.cas(HAS_CREDIT, SPENT, needed("lane_extend", release), $);
		} else if (tail.load(needed("account_set_credit", seq_cst), $) == SPENT) {
			RL_ASSERT(spent.load(acquire, $) == 1);
		} else {
			tail.cas(HAS_CREDIT, REVOKED, seq_cst, $);
		}
	}
};

/* end_job() against occupancy_is_zero(): a job that is seen to be finished is seen to have been accepted,
 * and its work is visible. */
struct drain_model : rl::test_suite<drain_model, 2> {
	word spent, completed;
	payload output;

	void thread(unsigned index)
	{
		if (index == 0) {
			spent.store(1, release, $);
			output($) = 1;
			completed.store(1, needed("own_counter_add", release), $);
		} else if (completed.load(needed("tally_finished", acquire), $)) {
			RL_ASSERT(spent.load(acquire, $) == 1 && output($) == 1);
		}
	}
};

/* show() against forget_holder(): a hold that shows a listing ends up in the bitmap. */
struct holder_model : rl::test_suite<holder_model, 2> {
	word hold, bit;

	void before()
	{
		bit.store(1, relaxed, $);
	}

	void thread(unsigned index)
	{
		if (index == 0) {
			hold.store(1, needed("show", seq_cst, release), $);
			bitmap_add(needed("bitmap_add: the load", seq_cst, acquire));
		} else {
			bit.fetch_and(0, needed("bitmap_remove", seq_cst, acq_rel), $);
			if (hold.load(needed("forget_holder", seq_cst, acquire), $))
				bitmap_add(seq_cst);
		}
	}

	void bitmap_add(rl::memory_order order)
	{
		if (!bit.load(order, $))
			bit.fetch_or(1, seq_cst, $);
	}

	void after()
	{
		RL_ASSERT(bit.load(relaxed, $));
	}
};

/* sum_shard() against a job's end and subtotal_invalidate(): no sum that lacks the job is left standing. */
struct subtotal_model : rl::test_suite<subtotal_model, 2> {
	enum {
		INVALID,
		STALE_SUM,
		TOKEN,
		FRESH_SUM
	};
	word completed, subtotal;

	void thread(unsigned index)
	{
		if (index == 0) {
			completed.store(1, release, $);
			full_fence("the fence after a job", $);
			if (subtotal.load(seq_cst, $))
				subtotal.store(INVALID, seq_cst, $);
		} else {
			subtotal.exchange(TOKEN, seq_cst, $);
			full_fence("sum_shard", $);
			subtotal.cas(TOKEN, completed.load(acquire, $) ? FRESH_SUM : STALE_SUM, seq_cst, $);
		}
	}

	void after()
	{
		RL_ASSERT(subtotal.load(relaxed, $) != STALE_SUM);
	}
};
