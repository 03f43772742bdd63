/* collector/sweep.h - deleting the maps, objects and slots that no snapshot and no hold needs. */
#ifndef BROOD_COLLECTOR_SWEEP_H
#define BROOD_COLLECTOR_SWEEP_H

#include "collector/marks.h"

/* One at a time. Adds the disk space that it gives back to `*freed`. If any map that is in use
 * cannot be read, nothing is deleted. */
MUST_USE bool sweep(const struct grounds *grounds, struct marks *marks, uint64_t *freed,
                    struct error *err);

/* Removes those of the objects `ids` that are not needed, and the slots that are not. */
MUST_USE bool sweep_objects(struct objects *objects, const struct footprint *needed,
                            enum object_kind kind, const struct buffer *ids, uint64_t *freed,
                            struct error *err);

#endif
