/*
 * Models of the library's protocols under C11's weak memory, for Relacy.
 *
 * A model copies the accesses of a few functions of src/, each with its ordering. An ordering that the
 * protocol needs goes through needed(), under a name. The model must hold as it is, and fail with any one of
 * those weakened.
 */
#pragma once

#include <cstdio>
#include <sstream>

#include <relacy/relacy.hpp>

const rl::memory_order relaxed = rl::mo_relaxed, acquire = rl::mo_acquire, release = rl::mo_release,
                       acq_rel = rl::mo_acq_rel, seq_cst = rl::mo_seq_cst;

/* Notes the name, and says whether this is the run in which it is weakened. */
bool is_weakened(const char *name);

inline rl::memory_order needed(const char *name, rl::memory_order order, rl::memory_order weaker = relaxed)
{
	return is_weakened(name) ? weaker : order;
}

inline void full_fence(const char *name, rl::debug_info_param where)
{
	if (!is_weakened(name))
		rl::atomic_thread_fence(seq_cst, where);
}

/* An atomic that starts at 0. */
struct word : rl::atomic<int> {
	word()
	{
		store(0, relaxed, $);
	}

	bool cas(int expected, int wanted, rl::memory_order order, rl::debug_info_param where)
	{
		return compare_exchange_strong(expected, wanted, order, where, relaxed, where);
	}
};

/* What a submitter writes for its job. Relacy reports a race on it, or a read before the write. */
using payload = rl::var<int>;

/* Searches every interleaving, and every value that each load may return. */
template <typename Model> bool holds(std::ostream &log)
{
	rl::test_params params;

	params.search_type = rl::sched_full;
	params.output_stream = params.progress_stream = &log;
	return rl::simulate<Model>(params);
}
