/* warehouse/leftovers.h - what a process had under way when it stopped: sync runs, drafts and the
 * admin link. In a cluster each such row names its node, until that has gone. On one machine none
 * does, so there they can be told from the living only at the start. */
#ifndef BROOD_WAREHOUSE_LEFTOVERS_H
#define BROOD_WAREHOUSE_LEFTOVERS_H

#include "warehouse/internal.h"

/* Queues the runs again, and deletes the rest. */
void leftovers_clear(struct warehouse *warehouse);

#endif
