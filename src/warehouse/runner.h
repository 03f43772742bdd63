/* warehouse/runner.h - runs the connections, datasets and targets that are due, one at a time each.
 *
 * A run is a worker process (see sync/job.h), a thread that watches it, and a token with the rights
 * of the creator's. The token is the run's life: once it is deleted or expires, or its account is
 * suspended, the worker is killed. In a cluster, any node that has room takes a run. */
#ifndef BROOD_WAREHOUSE_RUNNER_H
#define BROOD_WAREHOUSE_RUNNER_H

#include "warehouse/internal.h"

MUST_USE struct runner *runner_open(struct warehouse *warehouse, struct error *err);

/* Kills the workers. Accepts NULL. */
void runner_close(struct runner *runner);

/* Starts what is due, as far as there is room. A chore too. Not inside a transaction. */
void runner_dispatch(struct warehouse *warehouse);

#endif
