/* warehouse/databases.h - creating and dropping databases. */
#ifndef BROOD_WAREHOUSE_DATABASES_H
#define BROOD_WAREHOUSE_DATABASES_H

#include "store/snapshot.h"
#include "warehouse/call.h"

/* Inside a transaction: adds a database whose head is `snapshot`. */
void databases_insert(struct catalog *catalog, const struct id *owner_id, const char *name,
                      const struct snapshot *snapshot);

bool databases_create(struct call *call, struct error *err);

#endif
