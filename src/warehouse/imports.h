/* warehouse/imports.h - a new database from a DuckDB file that has been uploaded. */
#ifndef BROOD_WAREHOUSE_IMPORTS_H
#define BROOD_WAREHOUSE_IMPORTS_H

#include "warehouse/call.h"

/* {database, path, wal_path?}. The database appears whole or not at all. The uploads are used up
 * once they have been read, whatever the outcome. */
bool imports_create(struct call *call, struct error *err);

#endif
