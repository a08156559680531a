#include "os/file.h"

#include <fcntl.h>
#include <unistd.h>

bool file_read(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	/* The kernel makes up such a file in one piece, so one read gets it all. */
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (fd >= 0)
		close(fd);
	text[length > 0 ? length : 0] = '\0';
	return length > 0;
}
