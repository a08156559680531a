/* An HTTP/1.1 server on Quay's public interface: it starts, waits for a signal, and drains. */
#include "acceptor.h"
#include "request.h"

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int start(struct server *server, struct acceptor *acceptor, struct selector **selectors)
{
	struct quay_config config;

	quay_config_init(&config);
	config.name = "http";
	config.max_threads = server->options.max_threads;
	config.max_queued = (size_t)server->options.max_queued;

	int error = quay_pool_create(&config, &server->pool);
	for (int i = 0; i < server->options.selectors && !error; i++)
		error = selector_start(server, &selectors[i]);
	return error ? error : acceptor_start(acceptor, server, selectors);
}

/* Lets the requests that have begun finish. False if some did not in time. */
static bool drain(struct server *server, struct selector **selectors)
{
	uint64_t deadline = quay_now() + QUAY_MS(server->options.drain_timeout_ms);
	bool in_time = true;

	atomic_store_explicit(&server->draining, true, memory_order_release);
	for (int i = 0; i < server->options.selectors; i++)
		selector_wake(selectors[i]);
	for (int i = 0; i < server->options.selectors; i++)
		in_time &= selector_await_end(selectors[i], deadline);
	return in_time || atomic_load_explicit(&server->connections, memory_order_relaxed) == 0;
}

int main(int argc, char **argv)
{
	struct server server = { .options = options_parse(argc, argv) };
	const struct options *options = &server.options;
	struct selector *selectors[MAX_SELECTORS] = { 0 };
	struct acceptor acceptor = { 0 };
	sigset_t stop_signals;

	/* Quay's threads block these already. */
	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGTERM);
	sigaddset(&stop_signals, SIGINT);
	pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
	raise_descriptor_limit();
	request_set_limits();

	const char *fault = acceptor_listen(&acceptor, options);
	if (fault)
		errx(EXIT_FAILURE, "cannot listen on '%s' port %d: %s", options->address, options->port,
		     fault);

	int error = start(&server, &acceptor, selectors);
	if (error) {
		warnx("cannot start: %s", strerror(-error));
	} else {
		bool is_v6 = strchr(options->address, ':');

		printf(is_v6 ? "Listening on http://[%s]:%d/\n" : "Listening on http://%s:%d/\n",
		       options->address, acceptor.port);
		fflush(stdout);
		sigwait(&stop_signals, &(int){ 0 });
	}

	acceptor_stop(&acceptor);
	bool is_clean = !error && drain(&server, selectors);
	if (!error && !is_clean)
		warnx("the drain timed out, so the remaining requests are cut short");

	/* Jobs that are left are interrupted, and answer 503. */
	quay_pool_abort(server.pool, QUAY_FOREVER);
	quay_pool_destroy(server.pool);
	for (int i = 0; i < options->selectors; i++)
		selector_free(selectors[i]);
	return is_clean ? EXIT_SUCCESS : EXIT_FAILURE;
}
