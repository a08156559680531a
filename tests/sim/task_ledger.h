/* Exact books on tasks. Each lives on the heap and is freed as soon as it has come back, so a late touch
 * fails. */
#pragma once

#include "rig.h"

#define MAX_ERRANDS 128

/* What tasks may share. Any of the three may be NULL. */
struct team {
	struct quay_group *group;
	struct quay_strand *strand;
	struct quay_port *port;
	int cancels_under_way, waits_begun, waits_ended;
	bool strand_is_running;
	bool may_have_failed, has_failed; /* the second only while no wait can have reported it */
	char strand_data;                 /* watched for races */
};

/* What is known of one task. */
struct errand {
	struct rig *rig;
	struct team *team;
	struct quay_task *task;
	void (*body)(struct errand *errand);
	int depth; /* for the body's own use */

	int holds; /* on `task`: one until it comes back, and one for each call on it that is under way */
	uint64_t offered_at, accepted_at; /* on the rig's clock */
	uint64_t due;       /* the soonest that a timer or a follower may next run; 0 for any other task */
	uint64_t moving_to; /* while a reschedule is under way */
	uint64_t period, deadline, started_at;
	struct team *after;
	int runs, most_runs, status;
	bool is_running, has_returned, is_back, has_done, on_strand, in_group;
	bool may_be_cancelled, is_cancelled; /* a cancel has begun, and one has returned */
	char input, output;                  /* watched for races */
};

extern struct errands {
	int count, out;
	int timer_calls;     /* schedules and follows that are under way */
	bool stop_met_timer; /* one of those has ended during a stop */
	bool done_may_exit;  /* a `done` on a worker ends its thread now and then */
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
bool errand_submit_wait(struct errand *errand, uint64_t timeout);
bool errand_follow(struct errand *errand, struct team *after);

/* These do nothing to a task that has come back. The last two leave one with `done` alone too. */
void errand_cancel(struct errand *errand);
bool errand_reschedule(struct errand *errand, uint64_t delay);
void errand_poll(struct errand *errand);
void errand_await(struct errand *errand);

void team_cancel(struct team *team);
void team_fail(struct team *team, int error);

/* Returns the group's status. */
int team_await(struct team *team);

struct errand *any_errand(void);

#define for_each_errand(each) \
	for (struct errand *each = errands.all; (each) < errands.all + errands.count; (each)++)

/* Every task comes back, by `done` or by a wait. */
void expect_errands_back(struct rig *rig);
