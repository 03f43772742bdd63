/* workspace/contents.h - what a database holds, for Brood's own use. Called without the workspace's
 * lock, on a connection of Brood's. */
#ifndef BROOD_WORKSPACE_CONTENTS_H
#define BROOD_WORKSPACE_CONTENTS_H

#include "engine/engine.h"

/* In an order in which they can be dropped. */
enum content_kind {
    CONTENT_TRIGGER,
    CONTENT_VIEW,
    CONTENT_TABLE,
    CONTENT_MACRO,
    CONTENT_TYPE,
    CONTENT_SEQUENCE,
    CONTENT_SCHEMA,
    CONTENT_KINDS,
};

/* Returns an array that the caller owns, the newest object first: whatever depends on another was
 * made after it. Each has these fields:
 *
 *     name, schema   as a pattern sees them; a schema's name is empty
 *     path           its full name, as SQL writes it
 *     keyword        what DROP calls its kind
 *     needed         true for a sequence that a table needs, if the database is the current one */
MUST_USE json_t *contents_list(struct connection *connection, const char *database,
                               enum content_kind kind, struct error *err);

/* Returns an object that the caller owns, by each macro's name in lowercase:
 *
 *     tables             what it reads, each as SQL writes it after FROM
 *     calls              the functions that it calls, each as the parts of its name
 *     is_also_built_in   DuckDB has a function of that name
 */
MUST_USE json_t *contents_macros(struct connection *connection, const char *database,
                                 struct error *err);

#endif
