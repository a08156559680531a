#include "os/cgroup.h"

#include "os/compiler.h"
#include "os/file.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The nth number in a file, or 0 if there is none. */
static long long read_number(const char *directory, const char *name, int n)
{
	char path[PATH_MAX + 32], line[64], *next = line;
	long long number = 0;

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	file_read(path, line, sizeof(line));
	while (n-- >= 0)
		number = strtoll(next, &next, 10);
	return number;
}

static int quota_of_group(const char *directory, bool unified)
{
	/* No quota is "max" in the unified hierarchy, and -1 in the old one. */
	long long quota = read_number(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
	if (quota <= 0)
		return INT_MAX;

	long long period = read_number(directory, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
	return period > 0 ? (int)MIN((quota - 1) / period + 1, INT_MAX) : INT_MAX;
}

/* A container may have its own group mounted as the root. Going up past what is missing finds it. */
static int quota_with_ancestors(const char *mount, char *group, bool unified)
{
	char directory[PATH_MAX];
	int cpus = INT_MAX;

	for (char *cut = strchr(group, '\0'); cut; cut = strrchr(group, '/')) {
		*cut = '\0';
		if (snprintf(directory, sizeof(directory), "%s%s%s", mount, unified ? "" : "/cpu", group) >=
		    PATH_MAX)
			continue;
		int quota = quota_of_group(directory, unified);
		cpus = MIN(cpus, quota);
	}
	return cpus;
}

static bool names_cpu_controller(char *controllers)
{
	while (controllers)
		if (strcmp(strsep(&controllers, ","), "cpu") == 0)
			return true;
	return false;
}

int cgroup_cpu_quota(const char *membership, const char *mount)
{
	/* The kernel gives a line for each of a dozen hierarchies at most, and real ones are short. */
	char text[2 * PATH_MAX];
	int cpus = INT_MAX;

	file_read(membership, text, sizeof(text));
	/* Each line is "id:controllers:group", with no controllers for the unified hierarchy. */
	for (char *lines = text, *group; (group = strsep(&lines, "\n"));) {
		strsep(&group, ":");
		char *controllers = strsep(&group, ":");
		if (!group)
			continue;

		bool unified = *controllers == '\0';
		if (unified || names_cpu_controller(controllers)) {
			int quota = quota_with_ancestors(mount, group, unified);
			cpus = MIN(cpus, quota);
		}
	}
	return cpus;
}
