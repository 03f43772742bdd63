/* driver/crowd.h - many sessions at once. */
#ifndef BROOD_BENCH_CROWD_H
#define BROOD_BENCH_CROWD_H

#include <jansson.h>

#include "backend.h"

/* What a request has measured. */
struct outcome {
    json_t *seconds; /* an array */
    int64_t rows;
    int64_t repeats; /* of those with a period */
};

/* `people` is [{"target": ... or null for `target`, "sql": [...], "period": seconds}]. All connect;
 * then each runs its statements in order, and the time until the last has finished is measured.
 * Someone with a period is not timed, and runs theirs that often until the others are done. */
bool crowd_run(const struct backend *backend, const char *target, const json_t *people,
               struct outcome *outcome, struct error *err);

#endif
