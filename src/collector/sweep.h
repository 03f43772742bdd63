/* collector/sweep.h - deleting the maps, objects and slots that no snapshot and no hold needs. */
#ifndef BROOD_COLLECTOR_SWEEP_H
#define BROOD_COLLECTOR_SWEEP_H

#include "collector/collector.h"

/* One at a time. Adds the disk space that it gives back to `*freed`. If any map that is in use
 * cannot be read, nothing is deleted. */
MUST_USE bool sweep(const struct grounds *grounds, uint64_t *freed, struct error *err);

#endif
