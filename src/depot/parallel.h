/* depot/parallel.h - many requests to the bucket at once, since each mostly waits. */
#ifndef BROOD_DEPOT_PARALLEL_H
#define BROOD_DEPOT_PARALLEL_H

#include <stddef.h>

#include "base/error.h"

typedef bool parallel_step(void *context, size_t index, struct error *err);

/* Runs `step` for each index below `count`. After the first failure no other step starts. */
MUST_USE bool parallel_run(size_t threads, size_t count, parallel_step *step, void *context,
                           struct error *err);

#endif
