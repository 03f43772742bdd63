/* driver/crowd.h - many sessions at once. */
#ifndef BROOD_BENCH_CROWD_H
#define BROOD_BENCH_CROWD_H

#include <jansson.h>

#include "backend.h"

/* `people` is [{"target": ... or null for `target`, "sql": [...]}]. All connect; then each runs its
 * statements in order. Adds the time until the last has finished to `seconds`. */
bool crowd_run(const struct backend *backend, const char *target, const json_t *people,
               json_t *seconds, int64_t *rows, struct error *err);

#endif
