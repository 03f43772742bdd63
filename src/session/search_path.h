/* session/search_path.h - PostgreSQL's search path in DuckDB's terms.
 *
 * DuckDB's names a database with each schema, and refuses a schema that does not exist.
 * PostgreSQL's is relative to the current database, and passes over such a schema. */
#ifndef BROOD_SESSION_SEARCH_PATH_H
#define BROOD_SESSION_SEARCH_PATH_H

#include "engine/engine.h"

/* Gives the connection those schemas of `path` that exist; `*complete` says whether all do.
 * `public` stands for `main` in a database that has no such schema. If `strict`, a missing schema
 * whose database is named is an error: that database may only need attaching. */
MUST_USE bool search_path_apply(struct connection *connection, const char *path, bool strict,
                                bool *complete, struct error *err);

/* Sets a path as DuckDB spells it. */
MUST_USE bool search_path_put(struct connection *connection, const char *path, struct error *err);

/* The connection's current database. The caller frees it. */
MUST_USE char *search_path_database(struct connection *connection);

/* The connection's current schema, as a path. The caller frees it. */
MUST_USE char *search_path_current(struct connection *connection);

#endif
