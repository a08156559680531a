/* The CPU quota that control groups put on this process. */
#pragma once

#define CGROUP_MEMBERSHIP "/proc/self/cgroup"
#define CGROUP_MOUNT "/sys/fs/cgroup"

/* The tightest quota of the process's groups and their ancestors, in CPUs rounded up, or INT_MAX. */
int cgroup_cpu_quota(const char *membership, const char *mount);
