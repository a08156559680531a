/* Compresses real files block by block with zstd, as a parallel compressor does: each thread has its own
 * context, and the driver's thread takes the results in order while it keeps a window of blocks in flight. */
#include "workloads.h"

#include <ftw.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
	MAX_OPEN_FOLDERS = 16
};

struct block {
	const char *input;
	char *output;
	size_t output_size;
	uint64_t *run_time;
	sem_t finished;
};

/* The files, end to end as in an archive. */
static struct {
	char *bytes;
	size_t size;
	size_t room;
} input;
static size_t block_size;
static int level;

static int append_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)place;
	if (type == FTW_F && S_ISREG(status->st_mode)) {
		int fd = open_file(path);

		input.size += read_fully(fd, input.bytes + input.size, input.room - input.size);
		close(fd);
	}
	return input.size == input.room;
}

/* Gives the number of whole blocks that it read. */
static size_t load_input(size_t most_blocks)
{
	input.room = most_blocks * block_size;
	input.bytes = allocate(most_blocks, block_size);
	if (nftw(files_root(), append_file, MAX_OPEN_FOLDERS, FTW_PHYS) < 0 || input.size < block_size)
		fail("%s does not hold one block of files", files_root());
	return input.size / block_size;
}

static void compressing_job(void *argument)
{
	static _Thread_local ZSTD_CCtx *context;
	struct block *block = argument;
	size_t room = ZSTD_compressBound(block_size);
	uint64_t began = now();

	if (!context)
		context = ZSTD_createCCtx();
	block->output = malloc(room);
	if (!context || !block->output)
		fail("no memory to compress a block");
	block->output_size = ZSTD_compressCCtx(context, block->output, room, block->input, block_size, level);
	if (ZSTD_isError(block->output_size))
		fail("zstd: %s", ZSTD_getErrorName(block->output_size));
	*block->run_time = now() - began;
	tally_job(NULL);
	sem_post(&block->finished);
}

/* The checksum stands for writing the block out. */
static uint64_t take_result(struct block *block, uint64_t sum)
{
	sem_wait(&block->finished);
	sum = checksum(sum, block->output, block->output_size);
	free(block->output);
	return sum;
}

WORKLOAD(compress)
{
	level = (int)option("level", 3);
	block_size = positive_option("block_size", 128 << 10);

	/* The work is fixed, but in proportion to the time that was asked for. */
	uint64_t per_cpu = positive_option("blocks_per_second", 2000) * measured_time() / SECOND;
	uint64_t count = positive_option("blocks", usable_cpus() * (per_cpu ? per_cpu : 1));
	uint64_t window = positive_option("window", 256);
	size_t distinct = load_input(positive_option("input_blocks", 64));
	struct block *blocks = allocate(count, sizeof(*blocks));
	uint64_t *run_times = allocate(count, sizeof(*run_times));
	struct peer *pool = start_pool();
	uint64_t sum = 0;

	for (uint64_t i = 0; i < count; i++) {
		blocks[i].input = input.bytes + i % distinct * block_size;
		blocks[i].run_time = &run_times[i];
		sem_init(&blocks[i].finished, 0, 0);
	}
	usage_begin();
	for (uint64_t sent = 0, taken = 0; taken < count; taken++) {
		for (; sent < count && sent - taken < window; sent++)
			peer_submit(pool, compressing_job, &blocks[sent]);
		sum = take_result(&blocks[taken], sum);
	}
	usage_report();
	tally_check(count);
	report_percentiles(run_times, count);
	/* As many digits as report() prints. They are the same for every executor. */
	report("checksum", (double)(sum % 1000000));
}
