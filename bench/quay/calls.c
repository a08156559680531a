#include "calls.h"

WORKLOAD(calls)
{
	struct load load = { .items = option("items", 1) };

	quay_config_init(&load.config);
	load.config.min_threads = (int)option("threads", 8);
	MUST(quay_pool_create(&load.config, &load.pool));
	time_pool_calls(&load);
	time_job_calls(&load);
	time_task_calls(&load);
	MUST(quay_pool_destroy(load.pool));
	time_cpp_calls(&load);
}
