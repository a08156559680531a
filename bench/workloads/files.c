/* The real files that are compressed and checksummed. */
#include "workloads.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The prime of FNV-1a. */
#define MULTIPLIER UINT64_C(0x100000001b3)

const char *files_root(void)
{
	/* About 800 files and 12 MB, which come with the compiler that builds the drivers. */
	return text_option("root", "/usr/include/c++");
}

int open_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		fail("%s: %s", path, strerror(errno));
	return fd;
}

size_t read_fully(int fd, char *bytes, size_t room)
{
	size_t size = 0;

	for (ssize_t got = 1; got != 0 && size < room; size += (size_t)got) {
		got = read(fd, bytes + size, room - size);
		if (got < 0)
			fail("read: %s", strerror(errno));
	}
	return size;
}

uint64_t checksum(uint64_t sum, const char *bytes, size_t size)
{
	size_t at = 0;

	for (uint64_t word; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, bytes + at, sizeof(word));
		sum = (sum ^ word) * MULTIPLIER;
	}
	for (; at < size; at++)
		sum = (sum ^ (unsigned char)bytes[at]) * MULTIPLIER;
	return sum;
}
