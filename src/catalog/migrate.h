/* catalog/migrate.h - the schema's versions. */
#ifndef BROOD_CATALOG_MIGRATE_H
#define BROOD_CATALOG_MIGRATE_H

#include "catalog/catalog.h"

/* Applies, in one transaction, the migrations that the catalog has not had. */
MUST_USE bool catalog_migrate(struct catalog *catalog, struct error *err);

/* Runs several statements that take no parameters. */
void catalog_run_script(struct catalog *catalog, const char *sql);

#endif
