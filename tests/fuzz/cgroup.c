/* Whatever the control group files hold, the quota is at least one CPU. */
#include <sys/stat.h>
#include <unistd.h>

#include "fuzz.h"
#include "os/cgroup.h"

static const char *const files[] = { "membership", "cpu.max", "cpu/cpu.cfs_quota_us",
	                             "cpu/cpu.cfs_period_us" };
#define FILE_COUNT (sizeof(files) / sizeof(*files))

static char root[] = "/tmp/quay-fuzz-XXXXXX";

/* Valid until the next call. */
static const char *path_of(const char *name)
{
	static char path[64];

	snprintf(path, sizeof(path), "%s/%s", root, name);
	return path;
}

static void remove_tree(void)
{
	for (size_t i = 0; i < FILE_COUNT; i++)
		remove(path_of(files[i]));
	remove(path_of("cpu"));
	remove(root);
}

__attribute__((constructor)) static void make_tree(void)
{
	require(mkdtemp(root) && mkdir(path_of("cpu"), 0700) == 0 && atexit(remove_tree) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		char *text = take_string(&data, &size);

		/* Keeps the group's path inside our tree. */
		for (char *dots; (dots = strstr(text, ".."));)
			*dots = '_';
		/* A file that is truncated instead is written through to the disk. */
		remove(path_of(files[i]));

		FILE *file = fopen(path_of(files[i]), "we");

		require(file && fputs(text, file) >= 0 && fclose(file) == 0);
		free(text);
	}
	require(cgroup_cpu_quota(path_of("membership"), root) >= 1);
	return 0;
}
