/* catalog/moving.h - copying rows between one machine's files and a cluster's PostgreSQL, which has
 * the same tables. Memory does not grow with the number of rows. */
#ifndef BROOD_CATALOG_MOVING_H
#define BROOD_CATALOG_MOVING_H

#include "catalog/catalog.h"

/* Both lists end with NULL. A column `node_id` is left NULL. */
struct move {
    struct catalog_pool *cluster;
    struct catalog_pool *const *files;
    const char *const *skipped; /* tables */
};

/* Fills the files' tables, which are empty, with the cluster's rows as they are at one instant. */
MUST_USE bool catalog_move_out(const struct move *move, struct error *err);

/* Adds all the files' rows to the cluster, or none. Fails with 42710 if a table there has any. */
MUST_USE bool catalog_move_in(const struct move *move, struct error *err);

#endif
