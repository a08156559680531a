/* From a caller's quay_config to a pool's settings and limits. */
#pragma once

#include "sched/settings.h"

/* `config` must be valid. `settings` can be destroyed after a failure. */
int settings_init(struct settings *settings, const struct quay_config *config);
void settings_size_reserve(struct settings *settings, int cpus);
void settings_destroy(struct settings *settings);

/* With the control lock, unless nobody else knows the pool yet. */
void config_apply_live(struct quay_pool *pool, const struct quay_config *config);

/* Copies a caller's struct, of whatever version, over the defaults. False if it cannot be read. */
bool config_widen(const struct quay_config *config, struct quay_config *whole);
