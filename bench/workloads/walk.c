/* Checksums a directory tree, with a job for each folder and for each file. A first walk, on the driver's
 * own thread, fills the page cache and gives the sum that every other must reach. */
#include "workloads.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	READ_SIZE = 64 << 10
};

static struct peer *pool; /* NULL during the first walk */
static CACHE_ALIGNED _Atomic uint64_t tree_sum;

/* The job frees its path. */
static void visit(peer_fn job, const char *folder, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", folder, name) < 0)
		fail("no memory for a path");
	countdown_add(1);
	if (pool)
		peer_submit(pool, job, path);
	else
		job(path);
}

static void file_job(void *path)
{
	char bytes[READ_SIZE];
	int fd = open_file(path);
	uint64_t sum = 0;
	size_t size;

	do {
		size = read_fully(fd, bytes, sizeof(bytes));
		sum = checksum(sum, bytes, size);
	} while (size == sizeof(bytes));
	close(fd);
	free(path);
	atomic_fetch_add_explicit(&tree_sum, sum, memory_order_relaxed);
	countdown_job(NULL);
}

/* Some file systems do not put the type in the entry. */
static int type_of(DIR *folder, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type == DT_UNKNOWN &&
	    fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return IFTODT(status.st_mode);
	return entry->d_type;
}

static void folder_job(void *path)
{
	DIR *folder = opendir(path);

	if (!folder)
		fail("%s: %s", (char *)path, strerror(errno));
	for (const struct dirent *entry; (entry = readdir(folder));) {
		const char *name = entry->d_name;
		int type = type_of(folder, entry);

		if (type == DT_REG)
			visit(file_job, path, name);
		else if (type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
			visit(folder_job, path, name);
	}
	closedir(folder);
	free(path);
	countdown_job(NULL);
}

static uint64_t walk_tree(void)
{
	visit(folder_job, files_root(), ".");
	countdown_wait();
	return atomic_exchange_explicit(&tree_sum, 0, memory_order_relaxed);
}

WORKLOAD(walk)
{
	uint64_t expected = walk_tree();
	uint64_t jobs_per_walk = tally_total();
	uint64_t walks = 0;

	pool = start_pool();
	usage_begin();

	uint64_t began = now();

	do {
		if (walk_tree() != expected)
			fail("wrong checksum of %s", files_root());
		walks++;
	} while (now() - began < measured_time());
	report("walk", (double)(now() - began) / (double)walks);
	usage_report();
	tally_check((walks + 1) * jobs_per_walk);
}
