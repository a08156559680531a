/* Checks that each model holds, and that it fails when any ordering that it names is weakened. */
#include "queue.hpp"
#include "task.hpp"
#include "wake.hpp"

#include <cstring>

/* Relacy takes over the heap while it runs, so the names are kept in place. */
static struct {
	const char *names[8];
	int count;
	const char *weakened;
} orderings;

bool is_weakened(const char *name)
{
	int known = 0;

	while (known < orderings.count && strcmp(orderings.names[known], name) != 0)
		known++;
	if (known == orderings.count)
		orderings.names[orderings.count++] = name;
	return orderings.weakened == orderings.names[known];
}

template <typename Model> static bool check(const char *model)
{
	rl::ostringstream log;

	orderings = {};
	if (!holds<Model>(log)) {
		printf("%s: FAILED\n%s", model, log.str().c_str());
		return false;
	}
	printf("%s: holds\n", model);

	bool passed = true;
	for (int i = 0; i < orderings.count; i++) {
		orderings.weakened = orderings.names[i];

		bool caught = !holds<Model>(log);
		printf("  weakening %s: %s\n", orderings.weakened, caught ? "caught" : "NOT CAUGHT");
		passed &= caught;
	}
	return passed;
}

int main()
{
	int failures = !check<ring_model>("ring") + !check<listing_model>("listing") +
	               !check<recycling_model>("recycling") + !check<credit_model>("credit") +
	               !check<drain_model>("drain") + !check<park_model>("park") +
	               !check<searcher_model>("searcher") + !check<hold_model>("hold") +
	               !check<event_model>("event") + !check<mailbox_model>("mailbox") +
	               !check<call_model>("call") + !check<waiter_model>("waiter") +
	               !check<holder_model>("holder") + !check<subtotal_model>("subtotal") +
	               !check<epoch_model>("epoch") + !check<deadline_model>("deadline");

	return failures != 0;
}
