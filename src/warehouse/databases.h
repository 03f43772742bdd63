/* warehouse/databases.h - creating, replacing and dropping databases. None of it copies data. */
#ifndef BROOD_WAREHOUSE_DATABASES_H
#define BROOD_WAREHOUSE_DATABASES_H

#include "store/snapshot.h"
#include "warehouse/call.h"

/* Inside a transaction: adds a database whose head is `snapshot`. Returns its id. */
struct id databases_insert(struct catalog *catalog, const struct id *owner_id, const char *name,
                           const struct snapshot *snapshot);

/* The same for the caller, in a transaction of its own. A name that is taken is 42P04. */
MUST_USE bool databases_add(struct call *call, const char *name, const struct snapshot *snapshot,
                            struct error *err);

/* Each takes the database's `name`. Those that take a state also take what snapshots_choose()
 * reads. */
bool databases_create(struct call *call, struct error *err); /* from?, replace?, if_not_exists? */
bool databases_overwrite(struct call *call, struct error *err); /* from */
bool databases_restore(struct call *call, struct error *err);
bool databases_set_retention(struct call *call, struct error *err); /* retention_days */
bool databases_drop(struct call *call, struct error *err);          /* if_exists?, cascade? */
bool databases_undrop(struct call *call, struct error *err);

bool databases_list(struct call *call, struct error *err);

#endif
