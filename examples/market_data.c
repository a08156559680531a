/*
 * A market-data handler. Each symbol has a strand, so its book needs no lock and sees quotes in order. Each
 * quote has a deadline, so a symbol that falls behind sheds what is stale and catches up.
 */
#include <quay/quay.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define QUOTES_PER_SYMBOL 2000
#define SHELF_LIFE QUAY_MS(50)

struct book {
	const char *symbol;
	bool hiccups; /* its first quote takes far too long */
	struct quay_strand *strand;
	int sequence, price;
	int applied, shed, out_of_order;
};

struct quote {
	struct quay_task task;
	struct book *book;
	int sequence, price;
};

static struct book books[] = { { .symbol = "BOLT" },
	                       { .symbol = "COIL", .hiccups = true },
	                       { .symbol = "ROPE" } };
static const size_t book_count = sizeof(books) / sizeof(*books);

static void apply_quote(struct quay_task *task)
{
	struct quote *quote = (struct quote *)task;
	struct book *book = quote->book;

	if (book->hiccups && quote->sequence == 1)
		quay_sleep(4 * SHELF_LIFE);
	book->out_of_order += quote->sequence <= book->sequence;
	book->sequence = quote->sequence;
	book->price = quote->price;
}

/* This is part of the quote's turn on the strand, so it may touch the book too. */
static void retire_quote(struct quay_task *task, int status)
{
	struct quote *quote = (struct quote *)task;

	quote->book->applied += status == 0;
	quote->book->shed += status == -ETIMEDOUT;
	free(quote);
}

static int receive_quote(struct quay_pool *pool, struct book *book, int sequence, uint64_t deadline)
{
	struct quote *quote = malloc(sizeof(*quote));
	if (!quote)
		return -ENOMEM;

	*quote = (struct quote){
		.task = { .run = apply_quote,
		          .done = retire_quote,
		          .strand = book->strand,
		          .deadline = deadline },
		.book = book,
		.sequence = sequence,
		.price = 10000 + sequence % 97,
	};

	int error = quay_task_submit(pool, &quote->task);
	if (error)
		free(quote);
	return error;
}

static int replay_session(struct quay_pool *pool)
{
	int error = 0;

	for (int sequence = 1; sequence <= QUOTES_PER_SYMBOL && !error; sequence++) {
		/* The opening and closing prices are never stale. */
		bool keeps = sequence == 1 || sequence == QUOTES_PER_SYMBOL;

		for (size_t i = 0; i < book_count && !error; i++)
			error = receive_quote(pool, &books[i], sequence, keeps ? 0 : quay_now() + SHELF_LIFE);
	}
	return error;
}

static bool report(const struct book *book)
{
	printf("%s closed at %d: %d quotes applied, %d shed\n", book->symbol, book->price, book->applied,
	       book->shed);
	return book->applied + book->shed == QUOTES_PER_SYMBOL && book->sequence == QUOTES_PER_SYMBOL &&
	       !book->out_of_order && (book->shed || !book->hiccups);
}

int main(void)
{
	struct quay_pool *pool;
	int error = quay_pool_create(NULL, &pool);

	for (size_t i = 0; i < book_count && !error; i++)
		error = quay_strand_create(pool, &books[i].strand);
	if (!error)
		error = replay_session(pool);
	quay_pool_destroy(pool);

	bool is_right = !error;
	for (size_t i = 0; i < book_count; i++) {
		is_right &= report(&books[i]);
		quay_strand_destroy(books[i].strand);
	}
	return is_right ? 0 : 1;
}
