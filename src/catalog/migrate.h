/* catalog/migrate.h - the schema's versions. */
#ifndef BROOD_CATALOG_MIGRATE_H
#define BROOD_CATALOG_MIGRATE_H

#include "catalog/catalog.h"

/* The catalog's own. Like any list of migrations, it ends with NULL. */
extern const char *const catalog_migrations[];

/* How many migrations the catalog has had. More than this Brood knows is 0A000. */
MUST_USE bool catalog_read_version(struct catalog *catalog, const char *const *migrations,
                                   int64_t *version, struct error *err);

/* Applies, in one transaction, the migrations that the catalog has not had. */
MUST_USE bool catalog_migrate(struct catalog *catalog, const char *const *migrations,
                              struct error *err);

/* Runs several statements that take no parameters. */
void catalog_run_script(struct catalog *catalog, const char *sql);

#endif
