/*
 * Usage: compress INPUT OUTPUT
 *
 * Compresses a file on every CPU. Each block is a task and becomes one zstd frame, so `zstd -d` reads the
 * result. The main thread goes round a ring of blocks: it waits for the oldest, writes it, and fills it
 * again. That keeps the output in order, and memory the same for a file of any size.
 */
#include <quay/quay.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

/* Large enough that starting each frame afresh costs little compression. */
#define BLOCK_BYTES ((size_t)1 << 20)

/* So that the workers have more to do while the oldest block is being finished and written. */
#define BLOCKS_PER_CPU 4

struct block {
	struct quay_task task;
	ZSTD_CCtx *context;
	size_t plain_size;
	size_t packed_size; /* or zstd's error code */
	char plain[BLOCK_BYTES];
	char packed[ZSTD_COMPRESSBOUND(BLOCK_BYTES)];
};

struct file {
	const char *path;
	FILE *stream;
};

/* Always false, for the caller to return. */
static bool fail(const char *action, const char *object, const char *cause)
{
	fprintf(stderr, "compress: cannot %s %s: %s\n", action, object, cause);
	return false;
}

/* On a worker. */
static void pack(struct quay_task *task)
{
	struct block *block = (struct block *)task;

	block->packed_size = ZSTD_compress2(block->context, block->packed, sizeof(block->packed),
	                                    block->plain, block->plain_size);
}

static bool read_block(struct block *block, struct file input)
{
	block->plain_size = fread(block->plain, 1, sizeof(block->plain), input.stream);
	return !ferror(input.stream) || fail("read", input.path, strerror(errno));
}

static bool submit_block(struct quay_pool *pool, struct block *block)
{
	if (!block->context) {
		if (!(block->context = ZSTD_createCCtx()))
			return fail("create", "a zstd context", strerror(ENOMEM));
		ZSTD_CCtx_setParameter(block->context, ZSTD_c_checksumFlag, 1);
		block->task.run = pack;
	}

	int error = quay_task_submit(pool, &block->task);
	return !error || fail("submit", "a block", strerror(-error));
}

static bool write_block(struct block *block, struct file output)
{
	int status, error = quay_task_wait(&block->task, QUAY_FOREVER, &status);

	if (error || status)
		return fail("compress", "a block", strerror(error ? -error : -status));
	if (ZSTD_isError(block->packed_size))
		return fail("compress", "a block", ZSTD_getErrorName(block->packed_size));
	return fwrite(block->packed, 1, block->packed_size, output.stream) == block->packed_size ||
	       fail("write", output.path, strerror(errno));
}

/* After a failure, some blocks may still be in flight. */
static bool pump(struct quay_pool *pool, struct block *ring, size_t length, struct file input,
                 struct file output)
{
	size_t submitted = 0, written = 0;

	while (!feof(input.stream)) {
		struct block *block = &ring[submitted % length];

		if (submitted - written == length && !write_block(&ring[written++ % length], output))
			return false;
		if (!read_block(block, input))
			return false;
		/* An empty input still needs a frame. */
		if (!block->plain_size && submitted)
			break;
		if (!submit_block(pool, block))
			return false;
		submitted++;
	}
	while (written < submitted)
		if (!write_block(&ring[written++ % length], output))
			return false;
	return true;
}

static bool compress(struct file input, struct file output)
{
	struct quay_config config;
	struct quay_pool *pool;
	int error = quay_pool_create(NULL, &pool);
	if (error)
		return fail("create", "the pool", strerror(-error));

	quay_pool_get_config(pool, &config);

	size_t length = BLOCKS_PER_CPU * (size_t)config.parallelism;
	struct block *ring = calloc(length, sizeof(*ring));
	bool is_done = ring ? pump(pool, ring, length, input, output)
	                    : fail("allocate", "the blocks", strerror(ENOMEM));

	/* The abort drops the blocks that are queued, and waits for those that are running. */
	if (!is_done)
		quay_pool_abort(pool, QUAY_FOREVER);
	quay_pool_destroy(pool);
	for (size_t i = 0; ring && i < length; i++)
		ZSTD_freeCCtx(ring[i].context);
	free(ring);
	return is_done;
}

/* Opening the output empties it, so these checks come first. */
static bool check_files(struct file input, struct file output)
{
	struct stat in, out;

	if (fstat(fileno(input.stream), &in))
		return fail("read", input.path, strerror(errno));
	if (S_ISDIR(in.st_mode))
		return fail("read", input.path, strerror(EISDIR));
	if (stat(output.path, &out) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
		return fail("write", output.path, "It is the input");
	return true;
}

static bool compress_to(struct file input, const char *path)
{
	struct file output = { path, NULL };
	struct stat out;

	if (!check_files(input, output))
		return false;
	if (!(output.stream = fopen(path, "wb")))
		return fail("create", path, strerror(errno));

	bool is_done = compress(input, output);
	if (fclose(output.stream) && is_done)
		is_done = fail("write", path, strerror(errno));
	/* Some of the frames would pass for a whole file. */
	if (!is_done && lstat(path, &out) == 0 && S_ISREG(out.st_mode))
		remove(path);
	return is_done;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("Usage: compress INPUT OUTPUT\n", stderr);
		return 2;
	}

	struct file input = { argv[1], fopen(argv[1], "rb") };
	if (!input.stream) {
		fail("open", input.path, strerror(errno));
		return 1;
	}

	bool is_done = compress_to(input, argv[2]);
	fclose(input.stream);
	return is_done ? 0 : 1;
}
