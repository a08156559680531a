/* Exact books on tasks. Each lives on the heap and is freed as soon as it has come back, so a late touch
 * fails. */
#pragma once

#include "rig.h"

#define MAX_ERRANDS 64

/* What tasks may share. Any of the three may be NULL. */
struct team {
	struct quay_group *group;
	struct quay_strand *strand;
	struct quay_port *port;
	bool strand_is_running, may_be_cancelled;
	char strand_data; /* watched for races */
};

/* What is known of one task. */
struct errand {
	struct rig *rig;
	struct team *team;
	struct quay_task *task;
	void (*body)(struct errand *errand);
	int depth; /* for the body's own use */

	int holds; /* on `task`: one until it comes back, and one for each call on it that is under way */
	uint64_t offered_at, accepted_at, due, period;
	int runs, most_runs;
	bool is_running, is_back, may_be_cancelled, has_done, on_strand, in_group;
	char input, output; /* watched for races */
};

extern struct errands {
	int count, out;
	struct sim_count back;
	struct errand all[MAX_ERRANDS];
} errands;

void errands_reset(struct rig *rig);

/* A task that joins each part of `team` by chance. The caller may adjust `task` before it is sent. */
struct errand *errand_draw(struct rig *rig, struct team *team, void (*body)(struct errand *errand));
void errand_set_done(struct errand *errand, bool has_done);

/* False if the pool refused it. */
bool errand_submit(struct errand *errand);
bool errand_schedule(struct errand *errand, uint64_t delay, uint64_t period);

/* These do nothing to a task that has come back. The second leaves one with `done` alone too. */
void errand_cancel(struct errand *errand);
void errand_await(struct errand *errand);

void team_cancel(struct team *team);
void team_await(struct team *team);

/* Every task comes back, by `done` or by a wait. */
void expect_errands_back(struct rig *rig);
