/* The standby asks /proc which workers sleep. Whatever it is told, no job is stranded. */
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

SUITE(proc);

#define PARTIES 4
#define NOT_PERMITTED 77

/* Jobs meet that block, that compute, and that do either. It asserts nothing, so a child can call it. */
static int hold_meetings(void)
{
	static const quay_fn jobs[] = { meet, meet, meet_spinning, meet_spinning };
	struct quay_config config = sized(0, PARTIES);
	struct quay_pool *pool;
	int error = quay_pool_create(&config, &pool);

	for (int round = 0; round < 3 && !error; round++) {
		static struct meeting meeting;

		meeting = (struct meeting){ .parties = PARTIES };
		for (int i = 0; i < PARTIES && !error; i++)
			error = quay_submit(pool, jobs[round + i % 2], &meeting);
		error = error ? error : call_drain(pool);
	}
	return error ? error : quay_pool_destroy(pool);
}

Test(proc, is_missing)
{
	pretend_proc(PROC_MISSING);
	assert_ok(hold_meetings());
}

Test(proc, shows_every_worker_running)
{
	pretend_proc(PROC_OF_RUNNING_STRANGERS);
	assert_ok(hold_meetings());
}

Test(proc, shows_every_worker_waiting_for_a_disk)
{
	pretend_proc(PROC_OF_STUCK_STRANGERS);
	assert_ok(hold_meetings());
}

/* It ends with _exit(), since a sanitizer's checks at exit need a /proc that fits. */
static int hold_meetings_in_a_new_namespace(void *unused)
{
	int status = 0;

	(void)unused;
	if (unshare(CLONE_NEWPID) != 0)
		_exit(NOT_PERMITTED);

	int pid = fork();

	if (pid == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		_exit(hold_meetings() != 0);
	}
	_exit(pid < 0 || waitpid(pid, &status, 0) != pid || status != 0);
}

Test(proc, belongs_to_another_pid_namespace)
{
	int result = child_join(child_start(hold_meetings_in_a_new_namespace, NULL));

	if (result == NOT_PERMITTED)
		skip_test("this user may not make a PID namespace");
	assert_ok(result);
}
