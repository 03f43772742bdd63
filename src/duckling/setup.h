/* duckling/setup.h - how DuckDB is configured, before the fork and after it. */
#ifndef BROOD_DUCKLING_SETUP_H
#define BROOD_DUCKLING_SETUP_H

#include <jansson.h>
#include <stdbool.h>

#include "base/macros.h"

struct error;

/* All that is the same for every duckling. Starts no thread. */
MUST_USE bool setup_zygote(struct error *err);

/* Sizes the engine as the gateway's `hatch` message says, and locks its configuration. */
MUST_USE bool setup_duckling(const json_t *hatch, struct error *err);

/* Runs a few queries. In a spare that maps and copies the pages which its first ones will need. */
MUST_USE bool setup_warm_up(struct error *err);

#endif
