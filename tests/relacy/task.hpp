/* Reaching a task that is on its way into a slot, or out of one. */
#pragma once

#include "wake.hpp"

/* take_turn() against quay_group_cancel(): the task sees the new epoch, or the cancel sees its worker's tag.
 */
struct epoch_model : handshake<epoch_model> {
	word tag, state, verdict;

	bool producer()
	{
		const char *side = "take_turn";

		tag.store(1, relaxed, $);
		state.cas(0, 1, strict(side, acq_rel), $);
		full_fence(side, $);
		return verdict.load(strict(side, acquire), $);
	}

	bool consumer()
	{
		const char *side = "group_begin_epoch";

		verdict.fetch_add(1, strict(side, acq_rel), $);
		full_fence(side, $);
		return tag.load(relaxed, $);
	}
};

/* slots_watch_deadline() against find_late_in_page(): the search sees the slot, or the submitter the reset.
 */
struct deadline_model : handshake<deadline_model> {
	word slot, first_deadline;

	void before()
	{
		first_deadline.store(1, relaxed, $);
	}

	bool producer()
	{
		const char *side = "slots_watch_deadline";

		slot.store(1, release, $);
		full_fence(side, $);
		return !first_deadline.load(strict(side, acquire), $);
	}

	bool consumer()
	{
		const char *side = "find_late_in_page";

		first_deadline.store(0, strict(side, release), $);
		full_fence(side, $);
		return slot.load(acquire, $);
	}
};
