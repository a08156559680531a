/* The CPU quota of control groups, read from a tree that the test lays out. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/cgroup.h"
#include "support.h"

SUITE(cgroup);

static char root[] = "/tmp/quay-cgroup-XXXXXX";

static void enter_tree(void)
{
	cr_assert(mkdtemp(root));
	assert_ok(chdir(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void remove_tree(void)
{
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text)
{
	char directory[PATH_MAX];

	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(directory, sizeof(directory), "%.*s", (int)(slash - path), path);
		mkdir(directory, 0700);
	}

	FILE *file = fopen(path, "we");

	cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int quota_of(const char *membership)
{
	put("membership", membership);
	return cgroup_cpu_quota("membership", ".");
}

Test(cgroup, v2_gives_the_tightest_ancestor_rounded_up, .init = enter_tree, .fini = remove_tree)
{
	put("a/cpu.max", "250000 100000\n");
	put("a/b/cpu.max", "max 100000\n");
	put("a/b/c/cpu.max", "400000 50000\n");
	put("a/small/cpu.max", "1000 100000\n");
	put("whole/cpu.max", "200000 100000\n");
	assert_eq(quota_of("0::/a/b/c\n"), 3);
	assert_eq(quota_of("0::/a/small\n"), 1);
	assert_eq(quota_of("0::/whole"), 2);
	assert_eq(quota_of("0::/\n"), INT_MAX);
}

Test(cgroup, v1_counts_only_the_cpu_controller, .init = enter_tree, .fini = remove_tree)
{
	put("cpu/cpu.cfs_quota_us", "-1\n");
	put("cpu/cpu.cfs_period_us", "100000\n");
	put("cpu/a/cpu.cfs_quota_us", "150000\n");
	put("cpu/a/cpu.cfs_period_us", "100000\n");
	assert_eq(quota_of("4:memory:/\n3:cpuacct,cpu:/a\n0::/\n"), 2);
	assert_eq(quota_of("3:cpuset:/a\n2:cpuacct:/a\n1:cpu:/\n"), INT_MAX);
}

Test(cgroup, a_container_finds_its_own_group_at_the_root, .init = enter_tree, .fini = remove_tree)
{
	put("cpu.max", "400000 100000\n");
	assert_eq(quota_of("0::/hosts/name/for/it\n"), 4);
}

Test(cgroup, what_cannot_be_read_is_no_quota, .init = enter_tree, .fini = remove_tree)
{
	put("empty/cpu.max", "");
	put("zero/cpu.max", "100000 0\n");
	assert_eq(cgroup_cpu_quota("missing", "."), INT_MAX);
	assert_eq(quota_of("nonsense\n0:\n0::/empty\n0::/zero\n"), INT_MAX);
}
