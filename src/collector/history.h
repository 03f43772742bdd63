/* collector/history.h - automatic snapshots: saving each database's past heads, and letting them
 * go again. Safe from any thread; blocks. None of it runs inside a catalog transaction. */
#ifndef BROOD_COLLECTOR_HISTORY_H
#define BROOD_COLLECTOR_HISTORY_H

#include "heads/head.h"

/* Brings the database's rows of the view `history` up to this instant: adds what its head has
 * been, and deletes what is past its retention. */
MUST_USE bool history_update(struct heads *heads, struct catalog *catalog,
                             const struct id *database_id, struct error *err);

/* The same for every database whose head has moved on this node. */
MUST_USE bool history_update_moved(struct heads *heads, struct catalog_pool *catalogs,
                                   struct error *err);

/* Does the same for other nodes, and before a head goes to one. */
void history_serve(struct heads *heads, struct catalog_pool *catalogs);

/* Deletes the snapshots and dropped databases that are past their retention. */
MUST_USE bool history_expire(struct catalog_pool *catalogs, struct error *err);

/* Thins out each history that has grown since the wall time `since`, until it is within bounds. */
MUST_USE bool history_thin(struct catalog_pool *catalogs, int64_t since, struct error *err);

#endif
