/* What the scenarios for tasks share: a team to draw tasks for, and things for those to do. */
#pragma once

#include "task_ledger.h"

extern struct team team;

/* Starts the pool, and gives `team` a group and a strand by chance. The second draws the pool too. */
void form_team(struct rig *rig, bool has_port);
struct rig *start_team(bool has_port);

/* For a team that must have a group. */
void form_group(struct team *members);

/* Everything is freed as soon as the interface allows. The second goes on to rig_finish(). */
void free_team(struct rig *rig);
void finish_team(struct rig *rig);

/* Has so many workers of an idle pool wait at the gate. */
void block_workers(struct rig *rig, int count);

/* Now and then cancels some task, waits for one, or cancels the team's group. */
void meddle(void);

/* ---- Bodies ---- */

void rest(struct errand *errand);
void sleep_until_cancelled(struct errand *errand);

/* Computes, naps, submits a task or ends its thread. */
void do_a_little(struct errand *errand);

/* Submits children and waits for them, down to `depth` levels. */
void fork_and_join(struct errand *parent);
