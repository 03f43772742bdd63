/* catalog/migrate.h - a schema's versions. */
#ifndef BROOD_CATALOG_MIGRATE_H
#define BROOD_CATALOG_MIGRATE_H

#include "catalog/catalog.h"

extern const struct catalog_schema catalog_schema;

/* More migrations than this Brood knows is 0A000, here and below. */
MUST_USE bool catalog_check_version(struct catalog_pool *pool, const struct catalog_schema *schema,
                                    struct error *err);

/* Applies, in one transaction, the migrations that the database has not had. */
MUST_USE bool catalog_migrate(struct catalog_pool *pool, const struct catalog_schema *schema,
                              struct error *err);

/* Runs several statements that take no parameters. */
void catalog_run_script(struct catalog *catalog, const char *sql);

#endif
