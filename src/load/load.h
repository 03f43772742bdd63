/* load/load.h - reads an uploaded file into a table, whole or not at all, and never by a guess.
 *
 * DuckDB's readers do the work, in the caller's own duckling and with the caller's rights. This
 * only decides what to ask of them. docs/loading.md has the rules. */
#ifndef BROOD_LOAD_LOAD_H
#define BROOD_LOAD_LOAD_H

#include "warehouse/warehouse.h"

/* All but the path may be NULL. */
struct load_options {
    const char *path;
    const char *schema;
    const char *table;
    const char *mode;
    const char *dates;
    const char *decimal;
    const char *encoding;
    const char *delimiter;
    const char *header;
    const char *null;
    const char *totals;
    const char *types;
};

struct load_session {
    struct warehouse *warehouse;
    const struct principal *who;
    /* Runs a statement in a transaction of its own. Returns {rows, row_count}, for us to free. */
    json_t *(*query)(void *context, const char *sql, struct error *err);
    void *context;
};

/* With a table, returns {table, row_count, columns, notes}. Without one it checks the whole file
 * and returns {sql, columns, notes}, where `sql` is a query that reads it. */
MUST_USE json_t *load_run(const struct load_session *session, const struct load_options *options,
                          struct error *err);

#endif
