/*
 * Preloaded into tests under qemu-user. Criterion runs each test by executing its own program again, which
 * the host's kernel cannot do with an arm64 one, so this executes qemu on it.
 */
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_WORDS 1024

int execve(const char *path, char *const argv[], char *const envp[])
{
	const char *command[MAX_WORDS] = { "/usr/bin/qemu-aarch64", "-0", argv[0], path };
	const char *environment[MAX_WORDS] = { 0 };

	for (int count = 4; *++argv && count < MAX_WORDS - 1;)
		command[count++] = *argv;
	/* qemu itself cannot load this library. QEMU_SET_ENV puts it back for the test. */
	for (int count = 0; *envp && count < MAX_WORDS - 1; envp++)
		if (strncmp(*envp, "LD_PRELOAD=", strlen("LD_PRELOAD=")) != 0)
			environment[count++] = *envp;
	return (int)syscall(SYS_execve, command[0], command, environment);
}
