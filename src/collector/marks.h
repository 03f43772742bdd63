/* collector/marks.h - what nodes use beyond the rows of `snapshots`: their holds, their heads'
 * unsaved pasts and their pins. Safe from any thread. */
#ifndef BROOD_COLLECTOR_MARKS_H
#define BROOD_COLLECTOR_MARKS_H

#include "collector/collector.h"
#include "collector/footprint.h"

/* This node's part. It answers a sweep on any node. `grounds` is borrowed. */
MUST_USE struct marks *marks_new(const struct grounds *grounds);

/* Accepts NULL. */
void marks_free(struct marks *marks);

/* Gives up on a sweep whose node has not come back for the pins. */
void marks_expire(struct marks *marks);

/* Adds all that is in use, on any node or in a row, to `needed`. Fails with 55006 if a node came or
 * went meanwhile, since what it had pinned is then unknown. */
MUST_USE bool marks_gather(struct marks *marks, struct catalog *catalog, struct footprint *needed,
                           struct error *err);

#endif
