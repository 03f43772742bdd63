/* sync/worker.h - the server's end of a run: starting the worker process and hearing it out. */
#ifndef BROOD_SYNC_WORKER_H
#define BROOD_SYNC_WORKER_H

#include <jansson.h>

#include "base/error.h"

/* Called several times a second, with the worker's latest {rows} or NULL. If it fails, so does the
 * run. */
typedef bool worker_watch(void *context, const json_t *progress, struct error *err);

/* Blocks until the worker is gone. Returns its last message (see sync/job.h), for the caller to
 * own, or NULL. */
MUST_USE json_t *worker_run(const json_t *job, int scratch_fd, worker_watch *watch, void *context,
                            struct error *err);

#endif
