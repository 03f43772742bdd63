/* warehouse/snapshots.h - the past states of a database, as its owner names and picks them. */
#ifndef BROOD_WAREHOUSE_SNAPSHOTS_H
#define BROOD_WAREHOUSE_SNAPSHOTS_H

#include "store/snapshot.h"
#include "warehouse/call.h"

/* The state that a call asks for, pinned. `from` is a database, an attached share, a share's URL,
 * or NULL for an empty database. It is the present state unless the arguments have one of
 * `snapshot_name`, `snapshot_id` and `snapshot_time`; then `database_name` may stand in for `from`,
 * which must be the caller's own and may have been dropped. */
MUST_USE bool snapshots_choose(struct call *call, const char *from, struct snapshot *snapshot,
                               struct error *err);

bool snapshots_create(struct call *call, struct error *err); /* database, name? */
bool snapshots_drop(struct call *call, struct error *err);   /* database, name, if_exists? */
bool snapshots_list(struct call *call, struct error *err);   /* database? */

#endif
